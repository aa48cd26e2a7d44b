"""A Neural MMO final's maps and tasks."""

import numpy as np
import pytest

from selfplay_api.config import Config
from selfplay_api.services.operations import files
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.nmmo.curricula.built_in import HELD_OUT, TRAINING
from selfplay_league.nmmo.curricula.curriculum import DEFAULT_CURRICULUM, NmmoCurriculum, Syllabus
from selfplay_league.nmmo.curricula.tasks import task
from tests.api.competition.cup import Cup
from tests.released import first_release
from tests.support.nmmo import TINY
from tests.support.service import Service

LEAGUE = {"game": "nmmo:small", "options": TINY, "network": {}, "play": {}}
SECRET = task("CountEvent", {"event": "DRINK_WATER", "N": 7})


@pytest.fixture
def cup(tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        yield Cup(service, ("ada",), LEAGUE, matches=2, baselines=["forager"])


def tasks_dealt(cup):
    """In the final's first part."""
    cup.start()
    job = cup.service.claimable()[0]
    assert not first_release.worker_gets(cup.service, job)
    report = cup.service.perform(cup.service.api.claim(job, "hand"))
    cup.service.api.finish(job, report)
    return {name for own in report.outcome.tasks.values() for name in own.tasks}


def test_by_default_it_has_new_maps_and_varied_tasks_which_reach_no_other_table(cup):
    assert "only vary the amounts" in cup.client.final("cup").flags[0]
    before = cup.client.task_scores("cup")
    dealt = tasks_dealt(cup)
    assert len(dealt) == 6
    assert dealt.isdisjoint(each.name for each in (*HELD_OUT["nmmo:small"], *TRAINING))
    cup.finish()
    assert cup.export()["options"].keys() - TINY.keys() == {"map_seed", "task_seed"}
    assert (cup.client.league("cup").options, cup.client.task_scores("cup")) == (TINY, before)


def test_it_deals_the_organisers_sealed_tasks(cup, tmp_path):
    client = cup.client
    with pytest.raises(BadInput, match="so they are not unseen"):
        client.seal_tasks("cup", DEFAULT_CURRICULUM.to_bytes())
    embedded = Syllabus(tasks=(SECRET,), held_out=(SECRET,), embedding="other")
    foreign = NmmoCurriculum(embedded, {SECRET.name: np.ones(4, np.float16)}).to_bytes()
    with pytest.raises(Conflict, match="embed it as the league's was"):
        client.seal_tasks("cup", foreign)
    sealed = NmmoCurriculum(Syllabus(tasks=(SECRET,), held_out=(SECRET,))).to_bytes()
    (tmp_path / "final.curriculum").write_bytes(sealed)
    cup.service.command("final", "tasks", "cup", tmp_path / "final.curriculum")
    with pytest.raises(Conflict, match="the final's tasks have the embedding"):
        client.add_curriculum("cup", foreign)
    with cup.service.database.read() as session:
        assert digest_of(sealed) in files.in_use(session)
    assert (client.curricula("cup"), client.final("cup").flags) == ([], [])
    assert tasks_dealt(cup) == {SECRET.name}
    with pytest.raises(Conflict, match="has started, and keeps its tasks"):
        client.seal_tasks("cup", sealed)
    cup.finish()
    assert cup.export()["curriculum"] == digest_of(sealed)
    assert client.final("cup").task_names == {"survival #01": SECRET.name}
    assert cup.entrant("ada").final("cup").task_names == {}
    assert b"DRINK_WATER" not in client.export_final("cup")
