import re

import pytest

from selfplay_api.config import Config
from selfplay_cli.exhibition import read_move, unobvious_moves
from selfplay_league.core.errors import BadInput
from selfplay_league.core.exhibitions import Board, LegalMove
from selfplay_league.games.game import open_game
from tests.support.networks import new_checkpoint
from tests.support.service import Service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(Config(tmp_path_factory.mktemp("play"))) as service:
        for name, game in (("ttt", "openspiel:tic_tac_toe"), ("poker", "openspiel:kuhn_poker")):
            service.league(name, game=game, rating={"placement_matches": 2})
            service.client.submit(name, "ada", new_checkpoint(open_game(game)))
        service.drain()
        with service.working():
            yield service


def test_a_person_leaves_a_board_game_and_comes_back_to_finish_it(service):
    flags = ("--seed", 1, "--url", service.url)
    said = service.command("play", "ttt", "mcts-100", *flags, typed="z9\n\nB2\nquit\n")
    assert "'z9' is not a legal move now" in said
    assert re.search(r"\n 2 . x .\n", said)
    assert "mcts-100 (player_1) plays " in said
    key = re.search(r"selfplay play ttt --resume (\w+) --url http", said)[1]

    cells = "".join(f"{column}{row}\n" for row in "123" for column in "abc")
    said = service.command("play", "ttt", "--resume", key, typed=cells)
    assert said.endswith("You lose. Your score is -1.\n")


def test_the_rivals_odds_in_poker_are_told_only_with_reveal(service):
    def hand(*flags, typed="1\n"):
        return service.command("play", "poker", "--seat", "player_1", *flags, typed=typed)

    plain = hand()
    assert "player_0 is ada@1, player_1 is you" in plain
    assert "Moves:  [1] Pass  [2] Bet" in plain
    assert "%" not in plain
    for fair in (hand("--show-policy"), hand(typed="?\npass\n")):
        assert ("In your seat, it would play" in fair, " chose " in fair) == (True, False)
    assert re.search(r"ada@1 \(player_0\) chose \w+ from: .*%.*; value", hand("--reveal"))


def moves(*names):
    return [LegalMove(id=id, name=name) for id, name in enumerate(names)]


def test_a_typed_move_is_never_guessed():
    assert read_move("bxc3", moves("Bxc3", "bxc3")).id == 1
    assert read_move("2", moves("Pass", "Bet")).name == "Bet"
    assert read_move("2", moves("2", "5")).id == 0
    assert read_move("#2", moves("2", "2")).id == 1
    for typed, legal in (("BXC3", moves("Bxc3", "bxc3")), ("1", moves("2", "5")), ("", moves(""))):
        with pytest.raises(BadInput):
            read_move(typed, legal)


def test_a_boards_moves_are_listed_only_if_some_empty_cell_is_none():
    board = Board(rows=["x.", ".o"], style="discs")
    b1 = LegalMove(id=1, name="b1", cell=(0, 1))
    a2 = LegalMove(id=2, name="a2", cell=(1, 0))
    passing = LegalMove(id=4, name="pass")
    assert unobvious_moves(board, [b1, a2, passing]) == [passing]
    assert unobvious_moves(board, [b1, passing]) == [b1, passing]
