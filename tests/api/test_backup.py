from sqlalchemy import select, update

from selfplay_api.config import Config
from selfplay_api.services.operations import backup
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import SnapshotRow
from selfplay_league.wire.jobs import TrainRequest
from tests.api.quick import QUICK


def test_it_copies_a_snapshot_that_has_changed_since_its_child_was_taken(service, tmp_path):
    service.league(play={"bots": []}, **QUICK)
    service.client.start("ttt", TrainRequest(steps=150))
    service.drain()
    parent = service.named("main@2").parent
    with service.database.write() as session:
        session.execute(update(SnapshotRow).filter_by(id=parent).values(frozen_seats=1000))

    with Storage.open(Config(tmp_path / "backup")) as target:
        assert backup.copy(service.storage, target) == []
        with target.database.read() as session:
            assert session.scalar(select(SnapshotRow.parent_id).filter_by(name="main@2")) == parent
