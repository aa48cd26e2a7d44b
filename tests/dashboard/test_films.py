import gzip
import json

import pytest

from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.games.pictures import Picture
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.film import Film
from selfplay_league.play.replays import record_match
from tests.support.games import Nested, open_made
from tests.support.nmmo import TINY, play


def unpacked(film):
    return json.loads(gzip.decompress(film.to_bytes()))


def filmed(game):
    film, fixture = Film(), Fixture((1,) * game.spec.seats, 0)
    match, _ = record_match(game, {1: "random"}, fixture, film=film)
    unwatched = play(game)
    assert (match.scores, match.steps) == (unwatched.scores, unwatched.steps)
    return match, unpacked(film)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("openspiel:tic_tac_toe", "board"),
        ("openspiel:leduc_poker", "text"),
        ("openspiel:oshi_zumo", "text"),
        ("gymnasium:CartPole-v1", "image"),
        ("pettingzoo:classic/tictactoe_v3", "image"),
    ],
)
def test_every_step_is_filmed_and_filming_changes_no_match(name, kind):
    _, film = filmed(open_game(name))
    frames = film["frames"]
    assert [frame["step"] for frame in frames] == list(range(len(frames)))
    assert {frame["kind"] for frame in frames} == {kind}
    assert frames[0]["view"] != frames[-1]["view"]
    assert [bool(frame["caption"]) for frame in frames[:2]] == [False, True]


def test_a_match_that_the_referee_ends_is_filmed_to_its_end():
    _, film = filmed(open_game("openspiel:connect_four", play=PlaySettings(max_steps=3)))
    assert [42 - "".join(frame["view"]).count(".") for frame in film["frames"]] == [0, 1, 2, 3]


def test_the_map_has_every_seat_on_land():
    _, film = filmed(open_game("nmmo:small", TINY))
    land, seats = "".join(film["backdrop"]), film["frames"][0]["view"]["seats"]
    assert sorted(seat for seat, _, _ in seats) == list(range(6))
    assert not {land[cell] for _, cell, _ in seats} & set("015e")  # void, water, stone, ocean


def test_a_game_that_fails_to_draw_is_shown_by_its_observations(capsys):
    class Undrawable(Nested):
        metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

        def render(self):
            raise RuntimeError("no display")

    _, film = filmed(open_made(Undrawable))
    assert film["frames"][0]["view"].startswith("player: {")
    assert capsys.readouterr().out.count("no display") == 1


@pytest.mark.parametrize("limit", [{"most_frames": 20}, {"most_bytes": 3000}])
def test_a_long_match_is_thinned_evenly_and_keeps_its_ends(limit):
    film, picture = Film(**limit), Picture("text", "x" * 100)
    for step in range(1001):
        if film.due(step):
            film.add(step, picture)
    film.add(1001, picture, last=True)
    assert [frame["step"] for frame in unpacked(film)["frames"]] == [*range(0, 1001, 64), 1001]
