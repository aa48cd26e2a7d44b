import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.results.matches import Place
from tests.support.results import key, places, read, scores

WIDE = "Ada,Bob,Zoë\n1.5,0,\n,1200.5,-2\n0.5,,0.5\n"
LONG = "match,player,score\n1,Ada,1.5\n1,Bob,0\n2,Bob,1200.5\n2,Zoë,-2\n3,Ada,0.5\n3,Zoë,0.5\n"
PAIRWISE = "player_a,player_b,score_a,score_b\nAda,Bob,1.5,0\nBob,Zoë,1200.5,-2\nAda,Zoë,0.5,0.5\n"
OBJECTS = ['{"Ada": 1.5, "Bob": 0}', '{"Bob": 1200.5, "Zoë": -2}', '{"Ada": 0.5, "Zoë": 5e-1}']
MATCHES = [{"Ada": 1.5, "Bob": 0}, {"Bob": 1200.5, "Zoë": -2}, {"Ada": 0.5, "Zoë": 0.5}]


def german(text):
    return text.replace(",", ";").replace(".", ",").replace("1200", "1.200")


HABITS = {
    "clean": str,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac lines": lambda text: text.replace("\n", "\r"),
    "decomposed accents": lambda text: text.replace("ë", "e\u0308"),
    "semicolons and decimal commas": german,
    "a declared delimiter": lambda text: f"sep=;\n{german(text)}",
    "quoted thousands": lambda text: text.replace("1200.5", '"1,200.5"'),
    "a title": lambda text: f"Results, March 2024\n\n{text}",
    "a padded title": lambda text: f"Results, March;;\nSeason;2024;\n;;\n{german(text)}",
    "blank rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "spaces and empty columns": lambda text: text.replace(",", " , ").replace("\n", ",,\n"),
    "a column of notes": lambda text: text.replace("\n", ",Notes\n"),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("table", [WIDE, LONG, PAIRWISE], ids=["wide", "long", "pairwise"])
def test_a_table_reads_the_same_however_it_was_saved(table, habit):
    saved = HABITS[habit](table)
    assert scores(saved) == MATCHES
    assert key(saved) == key(WIDE)


@pytest.mark.parametrize(
    "text",
    [
        f"[{','.join(OBJECTS)}]",
        "\r\n\r\n".join(OBJECTS).encode("utf-16"),
        f'{{"matches": [{",".join(OBJECTS)}]}}',
        "\n".join(OBJECTS).replace("0}", '0, "Zoë": null}'),
    ],
)
def test_json_reads_as_the_table_does(text):
    assert scores(text) == MATCHES
    assert key(text) == key(WIDE)


def test_letter_case_matters_only_between_players_who_meet():
    assert (
        scores(LONG.replace("match,player", "Match ID,PLAYER").replace("3,Ada", "3,ADA")) == MATCHES
    )
    assert key(WIDE.upper()) == key(WIDE)
    assert scores("a,A\n1,0\n") == [{"a": 1, "A": 0}]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Player 1,Player 2,Winner", ["ada", "BOB", "Draw"]),
        ("model_a,model_b,winner", ["model_a", "model_b", "tie (bothbad)"]),
        ("p1,p2,winner", ["1", "2", "tie"]),
        ("White,Black,Result", ["1-0", "0-1", "½-½"]),
        ("player,opponent,result", ["W", "loss", "D"]),
        ("a,b,outcome", ["1", "0", '"0,5"']),
    ],
)
def test_a_winner_may_be_given_in_any_usual_way(header, cells):
    text = "\n".join([header, *(f"Ada,Bob,{cell}" for cell in cells)])
    assert scores(text) == [{"Ada": ours, "Bob": 1 - ours} for ours in (1, 0, 0.5)]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("winner,loser,draw\nA,B,no\nA,B,yes", [{"A": 1, "B": 0}, {"A": 0.5, "B": 0.5}]),
        ("winner,loser,result\nA,B,win\nA,B,draw", [{"A": 1, "B": 0}, {"A": 0.5, "B": 0.5}]),
        ("home,away,home_goals,away_goals\nA,B,2,3", [{"A": 2, "B": 3}]),
        ("a,b,winner\n3,4,b", [{"a": 3, "b": 4}]),
        ("game,name,place\n7,A,2\n7,B,1", [{"A": -2, "B": -1}]),
        (",A,B\n0,5,6\n", [{"A": 5, "B": 6}]),
        ("match,007,'1e5\n1,50%,(2)\nTotal,1,1", [{"007": 0.5, "1e5": -2}]),
        ("A;B\n1,234;2", [{"A": 1.234, "B": 2}]),
        ('A,B\n"1,234",2.5', [{"A": 1234, "B": 2.5}]),
        ("A,B\n1,0\nA,B\n0,1", [{"A": 1, "B": 0}, {"A": 0, "B": 1}]),
        ('[{"white": "A", "black": "B", "winner": "B"}]', [{"A": 0, "B": 1}]),
    ],
)
def test_other_layouts_that_people_make(text, matches):
    assert scores(text) == matches


def test_there_are_no_seats_teams_rounds_or_roles_unless_a_column_names_them():
    assert places(read("white,black,result\nA,B,1-0")) == [("", [[Place("A", 1), Place("B", 0)]])]
    imported = read(
        "round,match,role,team,seat,player,score,ping\n"
        "1,1,cat,x,North,A,3,20\n1,1,cat,x,2.0,B,3,20\n1,1,mouse,,,M,0,20\n"
        "1,2,cat,y,north,C,1,20\n1,2,mouse,,,N,5,20\n"
    )
    cats = [[Place("A", 3, "north", "x"), Place("B", 3, "2", "x")], [Place("C", 1, "north", "y")]]
    assert places(imported) == [("cat", cats), ("mouse", [[Place("M", 0)], [Place("N", 5)]])]
    assert imported.reading.ignored == ["ping"]


def test_the_key_ignores_order_but_tells_one_days_result_from_the_next():
    header, *rows = LONG.splitlines()
    assert key("\n".join([header, *reversed(rows)])) == key(LONG)
    dates = ["2024-03-01", "1.3.24", "1 Mar 2024", "45352"]
    assert len({key(f"date;A;B\n{date};1;0") for date in dates}) == 1
    different = ["A,B\n1,0", "A,B\n0,1", "A,B\n1,0\n1,0", "match,A,B\n2,1,0"]
    different += ["date,A,B\n2024-03-01,1,0", "date,A,B\n2024-03-02,1,0"]
    assert len({key(text) for text in different}) == len(different)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no matches"),
        ("[]", "no matches"),
        ("A,B\n", "no matches"),
        ("1,0\n0,1\n", "row 1: found no header"),
        ("Title\n\nA,B\n1,0\n1,oops\n", "row 5, under 'B': 'oops' is not a number"),
        ("A,B\nwin,loss\n1,0\n", "row 2, under 'A': 'win' is not a number"),
        ("A,B\n1,NaN\n", "row 2, under 'B': 'NaN' is not a number"),
        ("A,B\n1,1e999\n", "row 2, under 'B': '1e999' is too large"),
        ("A,B\n1,5,0,5\n", "row 2: more cells than the header's 2"),
        ("A,B,C\n1,0,2\n1,0", "row 3: fewer cells"),
        ("A,,B\n1,2,3\n", "row 2: column 2 has a value but no heading"),
        ("A,B\n1,\n", "row 2: 'A' has nobody to be compared with"),
        ("A,A\n1,0\n", "row 2: 'A' is in this match twice"),
        ("A;B\n1.234;900\n", "row 2, under 'A': '1.234' could be 1.234 or 1234"),
        ("A;B\n1,5;2\n2.5;1\n", "row 3, under 'A': '2.5' has another decimal mark than '1,5'"),
        ('A,B\n1,0\n"1,0\n', "row 3: .* quotation mark"),
        ("player,score\nA,1\nB,0\n", "row 1: add a column `match`"),
        ("match,user,score\n1,7,1\n1,8,0\n", "row 1: nothing says whose 'score' this is"),
        ("id1,id2,Score 1,Score 2\n7,8,1,0\n", "row 1: nothing says whose 'Score 1'"),
        ('{"match": 1, "user": 7, "rank": 2}', "line 1: nothing says whose 'rank'"),
        ("match,player,score,Score\n1,A,1,2\n", "row 1: two columns are named 'score'"),
        ("match,player,score\n1,A,1\n,B,0\n", "row 3: the 'match' cell is empty"),
        ("match,player,score\n1,A,1\n1,,0\n", "row 3: a player's name is missing"),
        ("match,player,score\n1,A,1\n1,B,\n", "row 3: the score is missing"),
        ("match,player,score\n1,A,1\n1,B,0\n1,A,2\n", r"row 4: .* twice \(and in row 2\)"),
        ("match,player,score,rated\n1,A,1,maybe\n", "row 2: `rated` must be true or false"),
        ("p1,p2,winner\nA,B,C\n", "row 2: the 'winner' cell must be 'A', 'B' or 'draw', not 'C'"),
        ("p1,p2,winner\nA,B,\n", "row 2: the 'winner' cell must be"),
        ("p1,p2,winner\nA,B,0\n", "row 2: the 'winner' cell must be"),
        ("player_a,player_b,winner\na,b,a\nb,c,a\n", "row 3: the 'winner' cell must be 'b', 'c'"),
        ("a,b,score_a,score_b,winner\nX,Y,1,2,X\n", "row 2: the scores say one thing"),
        ('{"A": 1, "B": 0}\n{"A": 1, "B"\n{"A": 1, "B": 0}', "line 2: not valid JSON"),
        ('{"A": 1, "B": 0}\n\n{"A": 1, "A": 0}', "line 3: 'A' is there twice"),
        ('[{"A": 1, "B": 0}, {"A": true, "B": 0}]', "row 2 of the list, under 'A': 'true'"),
        ('[{"A": 1, "B": 0}, {}]', "row 2 of the list: the match has no scores"),
        ('[{"A": [1], "B": 0}]', "row 1 of the list: 'A' must be a single value"),
        ("[[1, 0]]", "row 1 of the list: a match must be an object"),
        ('{"A\\u0000": 1, "B": 0}', "line 1: .* control character"),
        (f"{'A' * 101},B\n1,0", "over 100 characters"),
        ("[" * 5000, "nested too deeply"),
        (b"PK\x03\x04", "a workbook"),
        ("Zoë,B\n1,0\n".encode() + b"\xff,1", "row 3: not valid utf-8"),
    ],
    ids=lambda each: repr(each)[:30],
)
def test_a_broken_or_ambiguous_file_names_the_row(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@pytest.mark.parametrize(("players", "cause"), [(10_001, "players"), (8000, "pairs of rivals")])
def test_a_file_too_large_to_refit_is_refused(players, cause):
    with pytest.raises(TooLarge, match=cause):
        read("match,player,score\n" + "".join(f"1,p{n},0\n" for n in range(players)))


@settings(max_examples=40)
@given(st.sampled_from([WIDE, LONG, PAIRWISE, "\n".join(OBJECTS)]), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(text, data):
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
    patch = data.draw(st.binary(max_size=4) | st.text(',;"\n{}[]:1e-', max_size=4).map(str.encode))
    with contextlib.suppress(BadInput):
        assert read(text.encode()[:start] + patch + text.encode()[start + length :]).rounds
