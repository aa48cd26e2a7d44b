import pytest

from selfplay_league.core.leaderboard import Standing
from selfplay_league.core.spec import RoleSpec
from selfplay_league.studies import read_study_file
from selfplay_league.studies.milestones import Cost, Milestone
from selfplay_league.studies.summary import summarise
from selfplay_league.wire.leagues import Snapshot


def standing(id, name, elo, margin, weighted_score):
    fields = {}
    for key, value in {"elo": elo, "margin": margin, "weighted_score": weighted_score}.items():
        fields |= {key: value, f"{key}_low": value - 1, f"{key}_high": value + 1}
    return Standing.model_construct(snapshot=id, name=name, matches=10, caveat=None, **fields)


@pytest.mark.parametrize(
    ("measure", "scale", "mean", "random"),
    [
        ("wins", "Elo above random", 300, 0),
        ("score", "Score margin above random", 6, 0),
        ("tasks", "Weighted task score", 8, 2),
    ],
)
def test_strength_follows_the_measure(tmp_path, measure, scale, mean, random):
    file = tmp_path / "mine.toml"
    file.write_text(f'league.game = "nmmo:small"\nseeds = 2\nmeasure = "{measure}"\n[variants.a]')
    study = read_study_file(file)
    milestones = [
        Milestone(run, 1, Snapshot.model_construct(id=run.number, name="main@1"), Cost(100, 1))
        for run in study.runs
    ]
    board = [
        standing(10, "random", -200, -4, 2),
        standing(11, "a.1@1", 50, 1, 7),
        standing(12, "a.2@1", 150, 3, 9),
    ]
    role = RoleSpec.model_construct(name="agent", bots=("random",))
    result = summarise(study, role, milestones, {1: 11, 2: 12}, board)
    assert (result.scale, result.curves[0].strength) == (scale, mean)
    [bot] = result.bots
    assert (bot.low, bot.strength, bot.high) == (random - 1, random, random + 1)
