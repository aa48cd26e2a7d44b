"""Each kind of job keeps a state of its own, and a new kind needs no change to the table.

A gate or an exploit that had begun has snapshots' names in its request where its user may have
sent players'. What was sent is not on record, so those requests stay as they are.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ROWS_AT_ONCE = 1000
_BLOCKS = {
    "describe": "all",
    "admit": "awaiting uploads",
    "train": "same kind and player",
    "gate": "same kind and player",
}
_GATE_SETTINGS = ("elo0", "elo1", "alpha", "beta", "max_pairs")
_JSON = sa.JSON(none_as_null=True)
_JOBS = sa.table(
    "jobs",
    sa.column("id", sa.BigInteger()),
    sa.column("kind", sa.Text()),
    sa.column("snapshot_id", sa.BigInteger()),
    sa.column("request", _JSON),
    sa.column("budget", _JSON),
    sa.column("pending", _JSON),
    sa.column("result", _JSON),
    sa.column("kind_state", _JSON),
    sa.column("blocks", sa.Text()),
    sa.column("background", sa.Boolean()),
    sa.column("result_files", _JSON),
)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("kind_state", sa.JSON()))
    op.add_column("jobs", sa.Column("blocks", sa.Text()))
    op.add_column("jobs", sa.Column("background", sa.Boolean()))
    op.add_column("jobs", sa.Column("result_files", sa.JSON()))
    _fill_new_columns()

    op.drop_index("uq_jobs_one_trainer", "jobs")
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_constraint("ck_jobs_kind", type_="check")
        jobs.drop_constraint("fk_jobs_snapshot_id", type_="foreignkey")
        jobs.alter_column("snapshot_id", new_column_name="subject_id")
        jobs.alter_column("kind_state", nullable=False)
        jobs.alter_column("background", nullable=False)
        jobs.drop_column("budget")
        jobs.drop_column("pending")
    # On SQLite, a batch cannot refer to a column by the name that the same batch gives it.
    with op.batch_alter_table("jobs") as jobs:
        jobs.create_foreign_key("fk_jobs_subject_id", "snapshots", ["subject_id"], ["id"])
    op.create_index("ix_jobs_state_blocks_league_id", "jobs", ["state", "blocks", "league_id"])
    taking_its_turn = sa.text("blocks = 'same kind and player' AND state = 'running'")
    op.create_index(
        "uq_jobs_one_at_a_time",
        "jobs",
        ["kind", "player_id"],
        unique=True,
        sqlite_where=taking_its_turn,
        postgresql_where=taking_its_turn,
    )


def _fill_new_columns() -> None:
    connection = op.get_bind()
    page = sa.select(_JOBS).order_by(_JOBS.c.id).limit(_ROWS_AT_ONCE)
    update = _JOBS.update().where(_JOBS.c.id == sa.bindparam("job"))
    last = 0
    while jobs := connection.execute(page.where(_JOBS.c.id > last)).all():
        connection.execute(update, [_new_columns(job) for job in jobs])
        last = jobs[-1].id


def _new_columns(job: Any) -> dict[str, object]:
    is_learners_gate = job.kind == "gate" and job.snapshot_id is not None
    result_files = None
    if job.kind == "replay" and job.result:
        result_files = [job.result[name] for name in ("native", "film") if job.result.get(name)]
    return {
        "job": job.id,
        "kind_state": _state(job),
        "blocks": _BLOCKS.get(job.kind),
        "background": job.kind in ("admit", "evaluate") and job.request is None,
        "result_files": result_files,
        "request": None if is_learners_gate else job.request,  # no user sent it
    }


def _state(job: Any) -> dict[str, object]:
    request = job.request or {}
    match job.kind:
        case "admit":
            return {"upload": job.snapshot_id}
        case "train":
            return {
                "budget": job.budget,
                "start_from": request["start"],
                "last_snapshot": job.snapshot_id,
            }
        case "evaluate":
            return {
                "matches": job.budget["matches"],
                "mode": request.get("mode"),
                "only": request.get("snapshots", []),
                "newcomer": job.snapshot_id,
                "ordered": job.pending or {},
            }
        case "replay":
            return {
                "match": request["match"],
                "players": request["snapshots"],
                "task": request["task"],
                "mode": request["mode"],
            }
        case "gate":
            return {
                "test": {name: request[name] for name in _GATE_SETTINGS},
                "candidate": request["candidate"],
                "against": request["against"],
                "held_back": job.snapshot_id,
            }
        case "exploit":
            return {
                "target": request["snapshot"],
                "steps": job.budget["steps"],
                "matches": request["matches"],
                "attacker_role": request["attacker_role"],
                "attacker": job.snapshot_id,
            }
        case _:
            return {}  # a describe job has none
