"""Every column is read, harmless, or named in a refusal whose advice then works."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.results.matches import Place
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.rating import rate_results
from selfplay_league.results.reading import preview_results
from tests.support.results import matches, read, sample, scores

WIN = {"A": 1, "B": 0}
LOSS = {"A": 0, "B": 1}
DRAW = {"A": 0.5, "B": 0.5}


def short(value):
    return repr(value)[:40]


@pytest.mark.parametrize(
    ("name", "columns", "ranking", "count"),
    [
        ("signed.csv", {}, ["ash", "birch"], 6),
        ("numbered.csv", {}, ["1", "2", "3"], 3),
        ("ids.csv", {}, ["101", "205", "307"], 3),
        ("unrated.csv", {}, ["ash", "birch"], 1),
        ("counted.csv", {}, ["ash", "birch"], 100),
        ("tallies.csv", {}, ["ash", "birch"], 100),
        ("tennis.csv", {}, ["Ash", "Birch"], 1),
        ("arena_nested.json", {}, ["ash", "birch"], 1),
        ("mirror.csv", {}, ["ash", "birch"], 1),
        ("steps.csv", {"ignore": "steps"}, ["ash", "birch"], 2),
        ("steps.csv", {"scores": "ash,birch"}, ["ash", "birch"], 2),
        ("placement.csv", {"lower_is_better": True}, ["Ash Placement", "Birch Placement"], 2),
        ("rank_and_score.csv", {"scores": "rank"}, ["ash", "birch"], 1),
        ("rank_and_score.csv", {"lower_is_better": True}, ["ash", "birch"], 1),
        ("rank_and_score.csv", {"scores": "score"}, ["birch", "ash"], 1),
        ("football.csv", {"scores": ["FTHG", "FTAG"]}, ["Ash", "Birch"], 1),
        ("football.csv", {"winner": "ftr"}, ["Ash", "Birch"], 1),
    ],
)
def test_a_sample_is_ranked_rightly(name, columns, ranking, count):
    meanings = ColumnMeanings(**columns)
    assert [row.name for row in rate_results(sample(name), columns=meanings)] == ranking
    assert preview_results(sample(name), meanings).matches == count


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("crosstable.csv", "a table of win rates is not a list of matches"),
        ("steps.csv", "'steps' may be no player.*--ignore steps"),
        ("placement.csv", "may hold places.*--lower-is-better"),
        ("rank_and_score.csv", "row 2: 'score' and 'rank' disagree.*--scores rank"),
        ("doubles.csv", r"--teams player1\+player2,player3\+player4.*--scores score1,score2"),
        ("blank_role.csv", "row 3: the 'role' cell is empty.*--ignore role"),
        ("cyrillic.csv", "row 2: .* save the file as UTF-8"),
        ("football.csv", "'HomeTeam' and 'AwayTeam' name the players.*--scores FTHG,FTAG"),
        ("game.pgn", "this is PGN"),
        ("fenced.csv", "Markdown code fence"),
    ],
)
def test_a_sample_that_could_mean_two_things_is_named(name, cause):
    with pytest.raises(BadInput, match=cause):
        read(sample(name))


def test_ninety_to_ten_is_382_elo():
    ash, birch = rate_results(sample("counted.csv"))
    assert ash.elo - birch.elo == pytest.approx(381.7, abs=0.5)  # 400 log10(9)


def test_partners_are_a_team_once_the_columns_are_said():
    teams = ["player1+player2", "player3+player4"]
    first, _ = matches(sample("doubles.csv"), teams=teams, scores="score1,score2")
    assert first.places == [
        Place("ash", 5, team="1"),
        Place("birch", 5, team="1"),
        Place("cedar", 0, team="2"),
        Place("elm", 0, team="2"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p1,p2,result\nA,B,1\nA,B,0\nA,B,-1.0", [WIN, DRAW, LOSS]),
        ("p1,p2,result\nA,B,1\nA,B,0", [WIN, LOSS]),
        ("p1,p2,result\n2,1,1\n1,2,0", [{"2": 1, "1": 0}, {"1": 0, "2": 1}]),
        ("p1,p2,winner\n2,1,1\n1,3,3", [{"2": 0, "1": 1}, {"1": 0, "3": 1}]),
        ("player1_id,player2_id,winner_id\n7,9,9", [{"7": 0, "9": 1}]),
        ("a,b,winner\n7,9,7", [{"7": 1, "9": 0}]),
        ("white,black,result\n7,9,1-0", [{"7": 1, "9": 0}]),
        ("white,black,result\n1,0,1", [{"white": 1, "black": 0}]),
        ("player_0,player_1,winner\n1,-1,player_0", [{"player_0": 1, "player_1": -1}]),
        ("home,away,result\nA,B,H\nA,B,D", [WIN, DRAW]),
        ("winner,loser,result\nA,B,0-1\nA,B,checkmate\nA,B,1/2-1/2", [WIN, WIN, DRAW]),
        ("winner,loser,count\nA,B,2\nB,A,0", [WIN, WIN]),
        ("a,b,wins,losses\nA,B,1,2", [WIN, LOSS, LOSS]),
        ("a,b,winner,rated\nA,B,A,yes\nA,B,*,no", [WIN]),
        ("match,A,B,rated\n1,1,0,true\n2,0,1,false", [WIN]),
        ("match,player,result\n1,A,W\n1,B,L\n2,A,draw\n2,B,draw", [WIN, DRAW]),
        ("match,player,winner\n1,A,B\n1,B,B", [LOSS]),
        ("match,player,winner\n1,A,true\n1,B,false", [WIN]),
        ("match,player,score\n1,A,1\n1,A,0\n2,A,1\n2,B,0", [WIN]),
        ("a,b,score_a,score_b\nA,B,1,0\nA,B,NA,NA\nA,B,,", [WIN]),
        ("| a | b | winner |\n|:---|---:|---|\n| A | B | A |", [WIN]),
        (",A,B\n0,1,0\nTotal,1,0", [WIN]),
    ],
    ids=short,
)
def test_files_of_the_same_kinds_are_read_with_no_option(text, expected):
    assert scores(text) == expected


@pytest.mark.parametrize(
    ("text", "ignored"),
    [
        ("home,away,winner,country,neutral\nA,B,A,A,no\nB,C,C,A,yes", ["country", "neutral"]),
        ("a,b,winner,elo_a,elo_b,moves\nA,B,A,1500,1600,40", ["elo_a", "elo_b", "moves"]),
        ("a,b,winner,result,valid\nA,B,A,checkmate,true", ["result", "valid"]),
        ("a,b,winner,games\nA,B,A,1", ["games"]),
        ("a,b,winner,rank_a,rank_b\nA,B,A,51,4", ["rank_a", "rank_b"]),
        ("A,B,C\n3,1,0\n3,0,1", []),
        ("lora_rank_8,random\n1,0", []),
        ("p1,p2,p3,winner\nA,B,,A", ["p3"]),
        ("match,player,score,rank,opponent_id\n1,A,9,1,2\n1,B,3,2,1", ["opponent_id"]),
        ("match,player,score,alive\n1,A,4,1\n1,B,3,1\n1,C,2,0\n1,D,1,0", ["alive"]),
        ("match,player,team,score,colour\n1,A,x,1,r\n1,B,x,1,r\n1,C,y,0,g\n1,D,y,0,g", ["colour"]),
        ("step_100,step_2000,ppo_5_steps\n1,0,2", []),
        ("ppo,random,noop\n500,22,9\n480,15,10\n490,30,9", []),
        ("A,B,C\n1,0,0\n0,1,0\n1,0,0", []),
    ],
    ids=short,
)
def test_a_column_that_cannot_change_a_result_needs_no_option(text, ignored):
    assert read(text).reading.ignored == ignored


TEAMS = "match,player,score,{}\n1,A,1,x\n1,B,1,x\n1,C,0,y\n1,D,0,y"
TWICE = "match,player,opponent,result\n1,A,B,W\n1,B,A,L"
PLACES = "A,B,C\n1,2,3\n2,1,3\n1,3,2"


@pytest.mark.parametrize(
    ("text", "cause", "columns", "first"),
    [
        ("A,B,episode_length\n1,0,9", "--ignore episode_length", {"ignore": "episode_length"}, WIN),
        ("A,B,zug\n1,0,9\n0,1,7", "'zug' may be no player", {"ignore": "zug"}, WIN),
        ("k,A,B\n1,1,0\n2,5,2\n3,0,7\n4,9,1", "'k' may be no player", {"match": "k"}, WIN),
        ("A,B,count\n1,0,3", "'count' may be no player", {"count": "count"}, WIN),
        ("A,B,lr\n1,0,0.01\n0,1,0.01", "'lr' may be no player", {"ignore": "lr"}, WIN),
        ("A,B,at\n1,0,1700000000\n2,5,1700000500", "'at' may be no", {"date": "at"}, WIN),
        ("A,B,A rank\n1,0,1", "'A rank' may be no player", {"scores": "A,B"}, WIN),
        ("match,name,hits\n1,A,1\n1,B,0", "perhaps --scores hits", {"scores": "hits"}, WIN),
        ("winner,loser,is_tie\nA,B,true", "--ignore is_tie", {"ignore": "is_tie"}, WIN),
        ("a,b,winner,wins,losses\nA,B,B,1,2", "--tallies", {"tallies": "wins,losses"}, WIN),
        (
            "a,b,score_a,score_b,pts_a,pts_b\nA,B,1,2,1,0",
            "disagree",
            {"scores": "pts_a,pts_b"},
            WIN,
        ),
        (
            "a,b,score_a,score_b,rank_a,rank_b\nA,B,70,72,1,2",
            "'rank_a' and 'rank_b' disagree with 'score_a' and 'score_b'",
            {"lower_is_better": True},
            {"A": -70, "B": -72},
        ),
        ("first,second,third,winner\nA,B,C,A", "'third' may name more", {"ignore": "third"}, WIN),
        ("env,A,B\npong,1,0", "--ignore env", {"ignore": "env"}, WIN),
        (PLACES, "like places", {"lower_is_better": True}, {"A": -1, "B": -2, "C": -3}),
        (PLACES, "--higher-is-better", {"lower_is_better": False}, {"A": 1, "B": 2, "C": 3}),
        ("A,B,winner\n70,72.5,A", "--lower-is-", {"lower_is_better": True}, {"A": -70, "B": -72.5}),
        ("u,v,winner\n7,9,9", "--players u,v", {"players": "u,v"}, {"7": 0, "9": 1}),
        ("a,b,result\n7,9,1", "--players a,b", {"players": "a,b"}, {"7": 1, "9": 0}),
        ("left,right,winner\n3,2,left", "always wins", {"players": "left,right"}, {"3": 1, "2": 0}),
        (",A,B\nmon,1,0", "may name players", {"scores": "A,B"}, WIN),
        ("winner,loser,n\nA,B,3", "--count n", {"count": "n"}, WIN),
        ("winner,loser,weight\nA,B,0.5", "--ignore weight", {"ignore": "weight"}, WIN),
        ("winner,loser,is_valid\nB,A,0\nA,B,1", "--rated is_valid", {"rated": "is_valid"}, WIN),
        ("winner,loser,status\nA,B,aborted", "row 2.*not count", {"ignore": "status"}, WIN),
        ("winner,loser,void\nA,B,yes", "row 2.*not count", {"ignore": "void"}, WIN),
        ("a,b,winner,result\nA,B,A,0-1", "--winner result", {"winner": "result"}, LOSS),
        ("a,b,result\nA,B,3-1", "--scores result", {"scores": "result"}, {"A": 3, "B": 1}),
        ("Team 1,FT,Team 2\nA,1:0,B", "--scores FT", {"scores": "FT"}, WIN),
        (
            "p1,p2,p3,winner\nA,B,C,C",
            "--players p1,p2,p3",
            {"players": "p1,p2,p3"},
            {"A": 0, "B": 0, "C": 1},
        ),
        (
            "winner,with,loser,and\nA,B,C,D\nB,C,D,A",
            "'with' and 'and' may name more players",
            {"teams": "winner+with,loser+and"},
            {"A": 1, "B": 1, "C": 0, "D": 0},
        ),
        (
            "Heim,Gast,Tore H,Tore G\nA,B,1,0\nB,A,2,2",
            "--players Heim,Gast .*--scores 'Tore H,Tore G'",
            {"players": "Heim,Gast", "scores": "Tore H,Tore G"},
            WIN,
        ),
        (
            "a,b,a_won,b_won,tie\nA,B,0,0,1",
            "--tallies a_won,b_won,tie",
            {"tallies": "a_won,b_won,tie"},
            DRAW,
        ),
        (TWICE, "listed twice.*--players player,", {"players": "player"}, WIN),
        ("match,player,score,points\n1,A,1,0\n1,B,0,1", "disagree", {"scores": "points"}, LOSS),
        ("match,player,score,winner\n1,A,1,B\n1,B,0,B", "disagree", {"winner": "winner"}, LOSS),
        (
            "match,player,score,rank\n1,A,5,1\n1,B,5,2",
            "disagree",
            {"scores": "rank"},
            {"A": -1, "B": -2},
        ),
        (
            "match,player,model,score\n1,p0,A,1\n1,p1,B,0\n2,p0,C,1\n2,p1,A,0",
            "--players model",
            {"players": "model"},
            WIN,
        ),
        (TEAMS.format("camp"), "--teams camp", {"teams": "camp"}, {"A": 1, "B": 1, "C": 0, "D": 0}),
        (TEAMS.format("date"), "--match date,match", {"match": "date,match"}, {"A": 1, "B": 1}),
        (
            "match,player,score,team_id\n1,A,1,7\n1,B,0,8\n1,C,0,8",
            "--teams team_id",
            {"teams": "team_id"},
            {"A": 1, "B": 0, "C": 0},
        ),
        (
            "race,driver,secs\n1,A,61.5\n1,B,63",
            "--players driver",
            {"match": "race", "players": "driver", "scores": "secs", "lower_is_better": True},
            {"A": -61.5, "B": -63},
        ),
        ('[{"A": 1, "B": 0, "info": {}}]', "--ignore info", {"ignore": "info"}, WIN),
        ("A,B,A_std\n1,0,0.1", "'A_std' may be no player", {"ignore": "A_std"}, WIN),
        ("winner,loser,votes\nA,B,90\nB,A,10", "--count votes", {"count": "votes"}, WIN),
        ("winner,loser,end\nA,B,mate\nB,A,Draw", "nobody won", {"ignore": "end"}, WIN),
        *(
            (text, "--lower-is-better", {"lower_is_better": True}, {"A": -68, "B": -72})
            for text in (
                "player1,player2,score1,score2,victor\nA,B,68,72,A",
                "match,player,position,points\n1,A,1,68\n1,B,2,72",
                "match,player,score,has_won\n1,A,68,true\n1,B,72,false",
            )
        ),
    ],
    ids=short,
)
def test_a_doubtful_column_is_named_and_an_option_settles_it(text, cause, columns, first):
    with pytest.raises(BadInput, match=cause):
        read(text)
    assert scores(text, **columns)[0] == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",A,B\nA,X,1\nB,0,X", "crosstable"),
        ("vs,A,B\nA,,3\nB,1,", "crosstable"),
        ("A,B,C\n0.5,0.7,0.9\n0.3,0.5,0.8\n0.1,0.2,0.5", "crosstable"),
        ("club,wins,losses\nA,3,1\nB,1,3", "table of standings"),
        (",game1,game2\nA,1,0\nB,0,1", "seem to be matches"),
        ("p1,p2,result\nA,B,-1\nA,B,0\nA,B,0.5", "row 4.*0 may be a loss or a draw"),
        ("p1,p2,winner\n2,3,1\n2,3,2", "row 3: '2' under 'winner' may be a player's name"),
        ("p1,p2,result\n2,1,1", "row 2: '1' under 'result' may be a player's name"),
        ("winner,loser,count\nA,B,1.5", "row 2, under 'count': a count is a whole number"),
        ("winner,loser,count\nA,B,", "row 2: the 'count' cell is empty"),
        ("a,b,winner\nA,A,A", "no matches to rate. Passed over row 2: a player met itself"),
        ("match,player,winner\n1,A,A\n1,B,A\n2,B,A\n2,C,A", "row 4: the winner 'A' is not in"),
        ("<html><table>", "HTML"),
    ],
    ids=short,
)
def test_what_is_no_list_of_matches_is_named(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"players": "hom,away"}, "--players: unknown column 'hom'; did you mean 'home'"),
        ({"scores": "h,a", "ignore": "h"}, "'h' is named in --scores and in --ignore"),
        ({"scores": "h,a,x"}, "a column for each of the 2 sides, not 3"),
        ({"tallies": "h"}, "--tallies takes the wins, the losses"),
        ({"tallies": "h,a", "scores": "x"}, "--scores x has no use"),
        ({"winner": "home", "lower_is_better": True}, "is about scores, and none were read"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(columns, cause):
    with pytest.raises(BadInput, match=cause):
        read("home,away,h,a,x\nA,B,1,0,5", **columns)


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser,moves\nA,B,90\nB,A,10",
        "winner,loser,table\nA,B,1\nB,A,2\nA,B,3",
        "player1,player2,score1,score2,won_toss\nA,B,1,0,B\nA,B,1,0,A",
        "match,player,position,score\n1,A,1,1\n1,B,2,0\n2,A,1,0\n2,B,2,1",
    ],
    ids=short,
)
def test_a_column_that_only_looks_like_a_count_or_an_outcome_is_passed_over(text):
    assert scores(text)[0] == WIN


def test_a_heading_may_have_a_comma_and_the_header_a_title_above_it():
    text = 'Cup,of,the,year,2024\n"Smith, J",Jones,laps\n3,4,9'
    expected = [{"Smith, J": 3, "Jones": 4}]
    assert scores(text, scores="smith j,jones") == expected
    assert scores(text.split("\n", 1)[1], scores=["Smith, J", "Jones"]) == expected


def test_a_team_that_meets_itself_is_passed_over_and_one_may_be_short_of_a_player():
    text = "a,b,c,d,winner\nA,B,B,A,A\nA,,C,D,D"
    assert scores(text, teams="a+b,c+d") == [{"A": 0, "C": 1, "D": 1}]


def test_a_small_file_cannot_count_up_a_huge_one():
    with pytest.raises(TooLarge, match="the counts add up"):
        read("a,b,wins,losses\nA,B,600000,600000")


def test_a_reading_says_what_each_column_was_taken_for_and_what_was_passed_over():
    text = "Club\ndate,p1,p2,result,hall\nmon,A,B,0,x\nmon,A,A,1,x\ntue,C,A,-1,y"
    assert read(text).reading.model_dump() == {
        "matches": 2,
        "players": 3,
        "layout": "sides",
        "columns": {"players": ["p1", "p2"], "date": ["date"], "winner": ["result"]},
        "ignored": ["hall"],
        "roles": [],
        "first_match": [("A", 0.5), ("B", 0.5)],
        "notes": [
            "The header is row 2. What is above it was passed over.",
            "Passed over row 4: a player met itself.",
            "Under 'result', 1 is a win for 'p1', and 0 is a draw, since there is a -1.",
        ],
    }


WORDS = (
    "a,b,p1,p2,p3,white,black,player,opponent,match,round,role,date,team,seat,score,rank,result,"
    "winner,loser,score_a,score_b,rank_a,rank_b,count,wins,losses,draw,rated,steps,x,"
)
HEADINGS = st.sampled_from(WORDS.split(","))
CELLS = st.sampled_from(["", "A", "B", "a", "0", "1", "2", "-1", "0.5", "1-0", "draw", "no", "NA"])
OPTIONS = st.sampled_from(sorted(ColumnMeanings.model_fields.keys() - {"lower_is_better"}))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(HEADINGS, min_size=2, max_size=6, unique=True), st.booleans(), st.data())
def test_any_table_with_any_options_is_read_or_refused(headings, as_json, data):
    row = st.lists(CELLS, min_size=len(headings), max_size=len(headings))
    rows = data.draw(st.lists(row, min_size=1, max_size=4))
    said = st.lists(st.sampled_from(headings), min_size=1, max_size=2).map(",".join)
    columns = data.draw(st.dictionaries(OPTIONS, said, max_size=2))
    if as_json:
        text = json.dumps([dict(zip(headings, cells, strict=True)) for cells in rows])
    else:
        text = "\n".join(",".join(cells) for cells in [headings, *rows])
    with contextlib.suppress(BadInput):
        assert all(match.places for match in matches(text, **columns))
