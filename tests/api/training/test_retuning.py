import pytest
from sqlalchemy import select

from selfplay_api.store.tables import LeagueRow
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import first_defaults
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.league_file import read_league_file
from tests.support import unplaced

GAME = 'game = "openspiel:kuhn_poker"\n'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "cup.toml"


def create(service, file, text):
    file.write_text(GAME + text)
    service.client.create_league(read_league_file(file))
    unplaced.drain(service)


def train(service, **request):
    job = service.client.start("cup", TrainRequest(steps=10, **request))
    unplaced.drain(service)
    return service.client.job(job.id)


def hidden(service, job):
    return read_checkpoint(service.client.checkpoint(job.snapshot))[1].architecture.hidden


def test_a_retuned_league_has_the_settings_that_its_file_would_create(lite, file):
    create(
        lite, file, 'preset = "psro"\nppo.clip = 0.1\nlearners.a.ppo.epochs = 9\nlearners.b = {}'
    )
    file.write_text(GAME + "ppo.gamma = 0.5\nlearners.a = {}")
    said = lite.command("retune", "cup", file)
    assert dict(lite.client.league("cup").settings).items() <= dict(read_league_file(file)).items()
    assert {
        "  ppo.clip: 0.1 -> 0.2",
        "  ppo.gamma: 0.99 -> 0.5",
        '  opponents.sampler: "nash" -> "window"',
        "  learners.a.ppo.epochs: 9 -> unset",
        '  learners.b: "listed" -> unset',
    } < set(said.splitlines())
    assert lite.command("retune", "cup", file) == "Nothing changed in cup.\n"


def test_an_algorithms_preset_comes_and_goes_with_the_games_own_settings_for_it(lite, file):
    create(lite, file, "mmd.average_share = 0.5")
    for preset in ("mmd", "plain"):
        retuned = lite.client.retune("cup", {"preset": preset}).settings
        file.write_text(f'{GAME}preset = "{preset}"\nmmd.average_share = 0.5')
        assert dict(retuned).items() <= dict(read_league_file(file)).items()


def test_a_file_whose_last_key_is_deleted_still_retunes(lite, file):
    create(lite, file, "ppo.clip = 0.1")
    file.write_text(GAME)
    assert lite.command("retune", "cup", file).splitlines()[1:] == ["  ppo.clip: 0.1 -> 0.2"]


def test_a_deleted_measure_or_rule_for_source_stays_and_the_command_says_so(lite, file):
    create(lite, file, 'rating.measure = "wins"\nsubmissions.strict_trial = false')
    file.write_text(GAME)
    said = lite.command("retune", "cup", file)
    assert 'rating.measure stays "wins"' in said
    assert "submissions.strict_trial stays false, where a new league would have true" in said
    assert "bank_seconds" not in said
    assert lite.client.league("cup").settings.rating.measure == "wins"


@pytest.mark.parametrize("game", ["nmmo:small", "openspiel:hanabi", "gymnasium:CartPole-v1"])
def test_a_league_of_the_first_release_keeps_its_defaults_when_its_file_is_retuned(
    lite, file, game
):
    file.write_text(f'game = "{game}"\nppo.clip = 0.1')
    lite.client.create_league(read_league_file(file))
    with lite.database.write() as session:
        session.scalars(select(LeagueRow)).one().settings = LeagueSettings(**first_defaults(game))
    said = lite.command("retune", "cup", file).splitlines()
    assert [line for line in said if "->" in line] == ["  ppo.clip: 0.2 -> 0.1"]
    assert any("ppo.wait_for_outcome stays false, where a new" in line for line in said)


def test_a_file_that_names_no_game_changes_only_its_own_keys(lite, file):
    create(lite, file, "ppo.clip = 0.1")
    file.write_text("ppo.gamma = 0.5")
    assert lite.command("retune", "cup", file).splitlines()[1:] == ["  ppo.gamma: 0.99 -> 0.5"]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("play.max_steps = 50", "play.max_steps cannot change from 50 to unset"),
        ('rating.mode = "pve"', 'rating.mode cannot change from "pve" to "pvp"'),
        ("options.players = 3", "`options` cannot change"),
        ('plugin = "mine"', "`plugin` cannot change"),
    ],
)
def test_deleting_what_cannot_change_is_refused_and_changes_nothing(lite, file, key, cause):
    create(lite, file, key)
    before = lite.client.league("cup")
    file.write_text(GAME + "ppo.gamma = 0.5")
    assert cause in lite.command("retune", "cup", file, status=1)
    assert lite.client.league("cup") == before


def test_how_a_game_is_run_can_change_and_reaches_the_next_part(lite, file):
    create(lite, file, "")
    lite.command("retune", "cup", "play.processes=3", "play.step_seconds=7")
    job = lite.client.start("cup", TrainRequest(steps=10))
    play = lite.api.claim(job.id, "hand").order.settings.play
    assert (play.processes, play.step_seconds) == (3, 7)


def test_a_network_changes_only_for_learners_that_will_take_it(lite, file):
    create(lite, file, "rating.placement_matches = 2")
    lite.command("retune", "cup", "network.hidden=[5]")
    job = lite.client.start("cup", TrainRequest(steps=10))
    claim = lite.api.claim(job.id, "hand")
    refusal = r"main has trained with network.hidden = \[5\].*learners.NAME.network.hidden"
    with pytest.raises(BadInput, match=refusal):
        lite.client.retune("cup", {"network": {"hidden": [6]}})
    lite.api.finish(job.id, lite.perform(claim))
    for change in (
        {"network": {"hidden": [6]}},
        {"learners": {"main": {"network": {"hidden": [6]}}}},
    ):
        with pytest.raises(BadInput, match=refusal):
            lite.client.retune("cup", change)

    lite.command("retune", "cup", "learners.wide.network.hidden=[7]")
    assert hidden(lite, train(lite, player="wide")) == (7,)
    changes = (
        "learners.main.network.hidden=[6]",
        "training.reset=1",
        "training.snapshot_every=10",
    )
    assert "when it next starts afresh" in lite.command("retune", "cup", *changes)
    assert [hidden(lite, train(lite)) for _ in range(2)] == [(5,), (6,)]
