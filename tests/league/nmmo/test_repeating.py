import pytest

from selfplay_cli import repeating
from selfplay_league.core.libraries import first_defaults
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.league_file import read_league_file
from selfplay_league.wire.provenance import Conditions, Provenance, Stage, Versions


@pytest.mark.parametrize(
    ("game", "shaping", "written"),
    [
        ("nmmo:small", None, "starter_kit"),
        ("nmmo:small", "winner", "winner"),
        ("nmmo:sandwich", None, None),
    ],
)
def test_a_repeat_pays_the_rewards_that_the_run_did(tmp_path, game, shaping, written):
    settings = LeagueSettings(**first_defaults(game) | {"play": {"shaping": shaping}})
    conditions = Conditions(
        settings=settings, curriculum=0, replicas=1, device="cpu", versions=Versions()
    )
    stage = Stage(
        job=1,
        work="train",
        role="player",
        player="main",
        seed=0,
        request={"kind": "train"},
        budget=None,
        start=0,
        end=100,
        ends_job=True,
        cut_short=False,
        conditions=conditions,
    )
    record = Provenance(league="mmo", game=game, options={}, plugin=None, stages=[stage])
    repeat = repeating.plan(record, tmp_path)
    [(file, text)] = repeat.files.items()
    file.write_bytes(text)
    league = read_league_file(file)
    assert league.play.shaping == written
    assert league.network == settings.network
    assert repeat.caveats == []
