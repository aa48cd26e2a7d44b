import random
from types import SimpleNamespace

import pytest

from selfplay_api.store.blobs import Damaged, open_blobs, read_checked
from selfplay_league.core.errors import BadInput, NotFound, Unavailable
from tests.support.servers import free_port


@pytest.fixture
def s3_url(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return s3.new_prefix()


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path):
    url = request.getfixturevalue("s3_url") if request.param == "s3" else f"file://{tmp_path}/store"
    return open_blobs(url, tmp_path)


def put(blobs, data):
    with blobs.spool.draft() as draft:
        draft.write(data)
        blobs.put(draft)
    return draft.digest


@pytest.mark.parametrize("size", [1, 20 * 2**20 + 1])
def test_a_file_comes_back_as_it_went_in_until_it_is_deleted(blobs, size):
    data = random.Random(0).randbytes(size)
    blobs.check()
    digest = put(blobs, data)
    assert put(blobs, data) == digest
    assert b"".join(blobs.read(digest)) == data
    assert list(blobs.spool.drafts.iterdir()) == []
    blobs.delete(digest)
    blobs.delete(digest)
    with pytest.raises(NotFound):
        blobs.read(digest)


def test_a_checked_read_names_the_damage_in_either_store(blobs):
    digest = put(blobs, b"whole")
    assert b"".join(read_checked(blobs, digest, 5)) == b"whole"
    for stored, damage in (
        (b"who", "cut off at 3 of 5"),
        (b"", "at 0 of 5"),
        (b"wh0le", "changed"),
    ):
        with blobs.spool.draft() as draft:
            draft.write(stored)
            blobs.put(SimpleNamespace(digest=digest, path=draft.path, sync=draft.sync))
        with pytest.raises(Damaged, match=damage):
            next(read_checked(blobs, digest, 5))
    blobs.delete(digest)
    with pytest.raises(Damaged, match="is missing"):
        next(read_checked(blobs, digest, 5))


@pytest.mark.parametrize("fault", ["AWS_ENDPOINT", "AWS_SECRET_ACCESS_KEY"])
def test_a_store_that_is_down_or_refuses_us_is_unavailable(s3_url, tmp_path, monkeypatch, fault):
    monkeypatch.setenv(fault, f"http://127.0.0.1:{free_port()}")
    blobs = open_blobs(s3_url, tmp_path)
    for use in (blobs.check, lambda: put(blobs, b"x"), lambda: blobs.read("0" * 64)):
        with pytest.raises(Unavailable, match="the file store is not available"):
            use()


def test_an_unknown_kind_of_store_is_named(tmp_path):
    with pytest.raises(BadInput, match="not ftp://"):
        open_blobs("ftp://127.0.0.1/files", tmp_path)
