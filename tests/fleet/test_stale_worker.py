from selfplay_league.core.plugins import load_plugin
from selfplay_league.games.game import open_game
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import selfplay
from tests.support.fleet import Fleet
from tests.support.networks import new_checkpoint
from tests.support.service import ADMIN, SMALL
from tests.support.waiting import until

PLUGIN = """
import gymnasium
from selfplay_league.plugins import Plugin

plugin = Plugin()

@plugin.game
def arena():
    return gymnasium.make("{}", max_episode_steps=5)
"""


def test_a_worker_with_an_old_plugin_costs_no_upload_and_is_set_aside(tmp_path):
    for name, game in (("sound", "CartPole-v1"), ("stale", "MountainCar-v0")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "arena.py").write_text(PLUGIN.format(game))
    game = open_game("plugin:arena", plugin=load_plugin(str(tmp_path / "sound" / "arena.py")))
    league = SMALL | {"game": "plugin:arena", "plugin": "arena", "network": {"hidden": [8]}}

    with Fleet(tmp_path, workers=0, processes=1, lease=10) as fleet:
        client = fleet.client
        fleet.start_worker("sound", "--plugin", "arena.py")
        client.create_league(LeagueRequest(name="cup", **league))
        fleet.await_quiet()
        fleet.start_worker("stale", "--plugin", "arena.py")
        until(lambda: sum(each.live for each in client.workers()) == 2, "both workers")
        uploads = []

        def upload_another():
            checkpoint = new_checkpoint(game, seed=len(uploads))
            uploads.append(client.submit("cup", f"entrant{len(uploads)}", checkpoint).id)
            fleet.await_quiet()
            return any(each.set_aside for each in client.workers())

        until(upload_another, "a worker to be set aside")
        assert {client.snapshot(id).state for id in uploads} == {"active"}
        assert {job.state for job in client.jobs()} == {"succeeded"}
        sound, stale = client.workers()
        assert (sound.set_aside, sound.plugin_versions != stale.plugin_versions) == (None, True)
        listing = selfplay("workers", "--url", fleet.url, "--token", ADMIN)
        assert "stale is set aside" in listing
        assert "has other seats or spaces on this worker" in listing
