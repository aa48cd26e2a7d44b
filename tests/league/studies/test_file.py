import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.studies import read_study_file

LEAGUE = 'league = { game = "openspiel:tic_tac_toe" }\n'


def test_a_variant_overlays_a_league_file_beside_the_study(tmp_path):
    (tmp_path / "base.toml").write_text('game = "openspiel:kuhn_poker"\nppo = { clip = 0.1 }')
    (tmp_path / "mine.toml").write_text(
        'league = "base.toml"\nseeds = 3\nsteps = 700\n[variants.a]\n[variants.twin]\n'
        '[variants."v0.2"]\npreset = "mmd"\nppo = { epochs = 2 }\ntraining = { steps = 50 }'
    )
    study = read_study_file(tmp_path / "mine.toml")
    first, _, last = (run.league for run in study.runs[:3])
    assert (first.name, first.ppo.clip, first.training.steps) == ("mine.a.1", 0.1, 700)
    assert (last.ppo.clip, last.ppo.epochs, last.training.steps) == (0.1, 2, 50)
    assert last.training.algorithm == "mmd"
    assert len({run.seed for run in study.runs}) == 9
    assert (study.pool.name, study.pool.rating.measure) == ("mine.pool", "score")
    assert "twin will have 1 of 5 points" in study.short_curves()[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('game = "openspiel:go"', "is a league file"),
        (LEAGUE, "variants: Field required"),
        (LEAGUE + "seed = 3\n[variants.a]", "did you mean 'seeds'"),
        (LEAGUE + "seeds = 1\n[variants.a]", "seeds: Input should be greater than or equal to 2"),
        (LEAGUE + 'name = "a.b"\n[variants.a]', "has a dot"),
        (LEAGUE + "[variants.a]\nppo = { clop = 1 }", "variants.a: ppo: unknown setting 'clop'"),
        (LEAGUE + "[variants.a]\nplay = { max_steps = 3 }", "variants.a cannot set `play`"),
        (LEAGUE + "[variants.a]\nretention = { delete_files = true }", "before they play"),
        (LEAGUE + f"[variants.{'a' * 60}]", "needs a shorter name"),
        (
            'league = { game = "openspiel:go", ppo = { batch = 64 } }\nvariants.a.preset = "mmd"',
            "variants.a: its preset sets ppo.batch, and so does the league",
        ),
        (
            'league.game = "nmmo:small"\nmeasure = "tasks"\nanchor = "mean"\n[variants.a]',
            "has no `anchor`",
        ),
        ('league = "gone.toml"\n[variants.a]', "cannot read"),
        ("league = 3\n[variants.a]", "`league` is a league file's path"),
        ("league = {}\n[variants.a]", "names no `game`"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_study_file(tmp_path / "mine.toml")
