"""A file is read the same whether or not it is long enough to be packed."""

import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.results import matches, packed
from selfplay_league.results.fingerprint import fingerprint
from selfplay_league.results.grouping import firsts_alike
from tests.support.results import FILES, read

TEXTS = [
    *(path.read_bytes() for path in sorted(FILES.iterdir())),
    "round,a,b,c\nx,1,0,\ny,1,,0\nX,0,1,\n,1,0,\nx,,1,0\ny,0,1,\nx,1,,0",
    "match,player,score\n1,a,1\n2,a,0\n3,b,1\n1,b,0\n3,c,0\n2,c,1\n4,a,1\n4,a,1",
    '{"matches": [{"a": 1, "b": 0} , {"b": 1, "c": 0},{"c": 0, "a": 0} ]}\n{"a": 2, "c": 1}',
    "a,b\r1,0\r\n0,1\n1,0\n1,x",
]


@pytest.fixture
def small_blocks(monkeypatch):
    def use(size):
        for module in (packed, matches):
            monkeypatch.setattr(module, "BLOCK_ITEMS", size)
        monkeypatch.setattr(packed, "_SORTED_AT_ONCE", 2)

    return use


def outcome(text):
    try:
        results = read(text)
    except BadInput as error:
        return str(error)
    rounds = [(role, list(own)) for role, own in results.rounds]
    return results.reading, rounds, fingerprint(results.rounds)


def test_packing_changes_no_reading_refusal_or_key(small_blocks):
    unpacked = list(map(outcome, TEXTS))
    small_blocks(2)
    assert list(map(outcome, TEXTS)) == unpacked


def test_a_packed_sequence_reads_as_a_list_does(small_blocks):
    small_blocks(3)
    items = [5, 3, 9, 1, 7, 2, 8, 0]
    sequence = packed.Packed(items)
    assert [sequence[index] for index in range(-8, 8)] == items + items
    assert list(sequence[2:7][1:]) == items[3:7]
    assert list(packed.merge_sorted(sequence)) == sorted(items)
    for index in (8, 9, -9):
        with pytest.raises(IndexError):
            sequence[index]


def test_each_key_leads_to_the_first_like_it_and_none_to_itself():
    keys = ["b", "b", None, None, "a", "b", None, "a", "a"]
    assert firsts_alike(keys).tolist() == [0, 0, 2, 3, 4, 0, 6, 4, 4]
