"""Retention of old jobs, logs and metrics."""

import pytest
from sqlalchemy import insert

from selfplay_api.store.tables import JobLogRow, JobRow, MetricRow
from selfplay_league.core.errors import NotFound
from selfplay_league.wire.jobs import TrainRequest
from tests.support.ledger import assert_ratings_follow_from_matches

DAY = 86_400


def pass_days(service, days):
    for column in (JobRow.finished_at, MetricRow.created_at):
        service.age(column, days * DAY)
    service.app.state.janitor.sweep()


def test_each_rule_deletes_its_own_when_due_and_no_match_or_rating(service, client):
    for name in ("kept", "ttt"):
        service.league(name, play={"bots": []}, training={"snapshot_every": 30})
        job = client.start(name, TrainRequest(steps=45)).id
        service.drain()
    snapshot = service.named("main@2").id
    with service.database.write() as session:
        first = session.get(MetricRow, client.metrics("ttt")[0].id)
        more = {"job_id": job, "player_id": first.player_id, "steps": 2000, "values": first.values}
        at_a_snapshot = more | {"snapshot_id": snapshot}
        for rows in ([more] * 20, [at_a_snapshot], [more] * 20):
            session.execute(insert(MetricRow), rows)
        session.merge(JobLogRow(job_id=job, attempt=1, worker="hand", text="printed"))
    waiting = client.start("ttt", TrainRequest()).id
    client.retune("ttt", {"retention": {"log_days": 1, "job_days": 3, "metric_days": 5}})

    def results():
        return client.matches("ttt"), client.leaderboard("ttt"), client.health("ttt")

    before = results()
    others = len(client.jobs("kept")), client.metrics("kept")
    metrics = client.metrics("ttt")
    pass_days(service, 0.9)
    assert client.log(job)
    pass_days(service, 1)
    assert client.log(job) == []
    pass_days(service, 2)
    assert [each.id for each in client.jobs("ttt")] == [waiting]
    with pytest.raises(NotFound, match="deleted"):
        client.job(job)
    assert client.metrics("ttt") == metrics
    pass_days(service, 2)
    at_snapshots = [each for each in metrics[20:-5] if each.snapshot]
    assert at_snapshots
    assert client.metrics("ttt") == metrics[:20] + at_snapshots + metrics[-5:] != metrics

    assert results() == before
    assert_ratings_follow_from_matches(client, "ttt")
    assert (len(client.jobs("kept")), client.metrics("kept")) == others
    for page in ("", "/training", f"/matches/{before[0][0].id}"):
        assert service.http.get(f"/leagues/ttt{page}").status_code == 200
