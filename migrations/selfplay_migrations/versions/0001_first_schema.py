"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "files",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", INTEGER, nullable=True),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_files"),
    )
    op.create_table(
        "leagues",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("game", sa.Text(), nullable=True),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("plugin", sa.Text(), nullable=True),
        sa.Column("public", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("spec", sa.JSON(), nullable=True),
        sa.Column("rated_since", INTEGER, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.CheckConstraint("state IN ('pending', 'ready', 'rejected')", name="ck_leagues_state"),
        sa.PrimaryKeyConstraint("id", name="pk_leagues"),
        sa.UniqueConstraint("name", name="uq_leagues_name"),
    )
    op.create_table(
        "offices",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("term_ends_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_offices"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("league", sa.Text(), nullable=True),
        sa.Column("player", sa.Text(), nullable=True),
        sa.Column("daily_uploads", INTEGER, nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double(), nullable=True),
        sa.CheckConstraint(
            "scope IN ('admin', 'worker', 'read', 'submit')", name="ck_tokens_scope"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("hash", name="uq_tokens_hash"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("live_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "curricula",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("embedding", sa.Text(), nullable=False),
        sa.Column("tasks", INTEGER, nullable=False),
        sa.Column("conditions", sa.Text(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_curricula_league_id"),
        sa.PrimaryKeyConstraint("league_id", "version", name="pk_curricula"),
    )
    op.create_table(
        "fits",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("changes", INTEGER, nullable=False),
        sa.Column("fitted", INTEGER, nullable=False),
        sa.Column("analysed", INTEGER, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("analysis", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_fits_league_id"),
        sa.PrimaryKeyConstraint("league_id", "role", name="pk_fits"),
    )
    op.create_table(
        "imports",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("matches", INTEGER, nullable=False),
        sa.Column("players", INTEGER, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_imports_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_imports"),
        sa.UniqueConstraint("league_id", "key", name="uq_imports_league_id_key"),
    )
    op.create_table(
        "players",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("learner", sa.Text(), nullable=True),
        sa.Column("steps", INTEGER, nullable=False),
        sa.Column("snapshot_at", INTEGER, nullable=False),
        sa.Column("start_id", INTEGER, nullable=True),
        sa.Column("parent_id", INTEGER, nullable=True),
        sa.Column("population", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("plugin_weights", sa.JSON(none_as_null=True), nullable=True),
        sa.CheckConstraint(
            "kind IN ('learner', 'entrant', 'bot', 'imported', 'attacker')", name="ck_players_kind"
        ),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_players_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_players"),
        sa.UniqueConstraint("league_id", "role", "name", name="uq_players_league_id_role_name"),
    )
    op.create_table(
        "snapshots",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("player_id", INTEGER, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("upload", sa.Text(), nullable=True),
        sa.Column("upload_options", sa.JSON(), nullable=True),
        sa.Column("upload_key", sa.Text(), nullable=True),
        sa.Column("is_source", sa.Boolean(), nullable=False),
        sa.Column("why_untrainable", sa.Text(), nullable=True),
        sa.Column("parent_id", INTEGER, nullable=True),
        sa.Column("token_id", INTEGER, nullable=True),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("knows_embedding", sa.Boolean(), nullable=False),
        sa.Column("keeps_files", sa.Boolean(), nullable=False),
        sa.Column("steps", INTEGER, nullable=True),
        sa.Column("frozen_seats", INTEGER, nullable=False),
        sa.Column("frozen_steps", INTEGER, nullable=False),
        sa.Column("forfeits", INTEGER, nullable=False),
        sa.Column("last_forfeit", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.CheckConstraint(
            "state IN ('pending', 'active', 'rejected', 'retired')", name="ck_snapshots_state"
        ),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_snapshots_league_id"),
        sa.ForeignKeyConstraint(["parent_id"], ["snapshots.id"], name="fk_snapshots_parent_id"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_snapshots_player_id"),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name="fk_snapshots_token_id"),
        sa.PrimaryKeyConstraint("id", name="pk_snapshots"),
        sa.UniqueConstraint("player_id", "number", name="uq_snapshots_player_id_number"),
        sa.UniqueConstraint("player_id", "upload_key", name="uq_snapshots_player_id_upload_key"),
    )
    op.create_index("ix_snapshots_league_id", "snapshots", ["league_id"], unique=False)
    op.create_index("ix_snapshots_token_id", "snapshots", ["token_id"], unique=False)
    op.create_table(
        "encounters",
        sa.Column("player_id", INTEGER, nullable=False),
        sa.Column("snapshot_id", INTEGER, nullable=False),
        sa.Column("points", sa.Double(), nullable=False),
        sa.Column("matches", sa.Double(), nullable=False),
        sa.Column("quality", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_encounters_player_id"),
        sa.ForeignKeyConstraint(
            ["snapshot_id"], ["snapshots.id"], name="fk_encounters_snapshot_id"
        ),
        sa.PrimaryKeyConstraint("player_id", "snapshot_id", name="pk_encounters"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("player_id", INTEGER, nullable=True),
        sa.Column("snapshot_id", INTEGER, nullable=True),
        sa.Column("request", sa.JSON(), nullable=True),
        sa.Column("budget", sa.JSON(), nullable=False),
        sa.Column("awaits_uploads", sa.Boolean(), nullable=False),
        sa.Column("held", sa.JSON(), nullable=False),
        sa.Column("seed", INTEGER, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.Column("saved", sa.JSON(), nullable=False),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.Column("attempt", INTEGER, nullable=False),
        sa.Column("reported_attempt", INTEGER, nullable=True),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("order", sa.JSON(), nullable=True),
        sa.Column("pending", sa.JSON(), nullable=True),
        sa.Column("lease_ends_at", sa.Double(), nullable=True),
        sa.Column("crashes", INTEGER, nullable=False),
        sa.Column("lost_leases", INTEGER, nullable=False),
        sa.Column("ready_at", sa.Double(), nullable=False),
        sa.Column("announced_at", sa.Double(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.CheckConstraint(
            "kind IN ('describe', 'admit', 'train', 'evaluate', 'replay', 'gate', 'exploit')",
            name="ck_jobs_kind",
        ),
        sa.CheckConstraint(
            "lease_ends_at IS NULL OR state = 'running'", name="ck_jobs_leased_while_running"
        ),
        sa.CheckConstraint(
            "state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name="ck_jobs_state",
        ),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_jobs_league_id"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_jobs_player_id"),
        sa.ForeignKeyConstraint(["snapshot_id"], ["snapshots.id"], name="fk_jobs_snapshot_id"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_league_id", "jobs", ["league_id"], unique=False)
    op.create_index("ix_jobs_state_kind_league_id", "jobs", ["state", "kind", "league_id"])
    op.create_index(
        "uq_jobs_one_trainer",
        "jobs",
        ["player_id"],
        unique=True,
        sqlite_where=sa.text("kind = 'train' AND state = 'running'"),
        postgresql_where=sa.text("kind = 'train' AND state = 'running'"),
    )
    op.create_table(
        "margins",
        sa.Column("first_id", INTEGER, nullable=False),
        sa.Column("second_id", INTEGER, nullable=False),
        sa.Column("margin", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["first_id"], ["snapshots.id"], name="fk_margins_first_id"),
        sa.ForeignKeyConstraint(["second_id"], ["snapshots.id"], name="fk_margins_second_id"),
        sa.PrimaryKeyConstraint("first_id", "second_id", name="pk_margins"),
    )
    op.create_table(
        "ratings",
        sa.Column("snapshot_id", INTEGER, nullable=False),
        sa.Column("mu", sa.Double(), nullable=False),
        sa.Column("sigma", sa.Double(), nullable=False),
        sa.Column("matches", INTEGER, nullable=False),
        sa.Column("score_sum", sa.Double(), nullable=False),
        sa.Column("elo", sa.Double(), nullable=False),
        sa.Column("elo_low", sa.Double(), nullable=False),
        sa.Column("elo_high", sa.Double(), nullable=False),
        sa.Column("error", sa.Double(), nullable=False),
        sa.Column("caveat", sa.Text(), nullable=True),
        sa.Column("rank_low", INTEGER, nullable=True),
        sa.Column("rank_high", INTEGER, nullable=True),
        sa.Column("p_best", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["snapshot_id"], ["snapshots.id"], name="fk_ratings_snapshot_id"),
        sa.PrimaryKeyConstraint("snapshot_id", name="pk_ratings"),
    )
    op.create_table(
        "frozen_uses",
        sa.Column("job_id", INTEGER, nullable=False),
        sa.Column("snapshot_id", INTEGER, nullable=False),
        sa.Column("player_id", INTEGER, nullable=False),
        sa.Column("seats", INTEGER, nullable=False),
        sa.Column("steps", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_frozen_uses_job_id"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_frozen_uses_player_id"),
        sa.ForeignKeyConstraint(
            ["snapshot_id"], ["snapshots.id"], name="fk_frozen_uses_snapshot_id"
        ),
        sa.PrimaryKeyConstraint("job_id", "snapshot_id", name="pk_frozen_uses"),
    )
    op.create_index("ix_frozen_uses_player_id", "frozen_uses", ["player_id"], unique=False)
    op.create_table(
        "job_logs",
        sa.Column("job_id", INTEGER, nullable=False),
        sa.Column("attempt", INTEGER, nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_logs_job_id"),
        sa.PrimaryKeyConstraint("job_id", "attempt", name="pk_job_logs"),
    )
    op.create_table(
        "metrics",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("job_id", INTEGER, nullable=False),
        sa.Column("player_id", INTEGER, nullable=False),
        sa.Column("steps", INTEGER, nullable=False),
        sa.Column("means", sa.JSON(), nullable=False),
        sa.Column("snapshot_id", INTEGER, nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_metrics_job_id"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_metrics_player_id"),
        sa.ForeignKeyConstraint(["snapshot_id"], ["snapshots.id"], name="fk_metrics_snapshot_id"),
        sa.PrimaryKeyConstraint("id", name="pk_metrics"),
    )
    op.create_index("ix_metrics_job_id", "metrics", ["job_id"], unique=False)
    op.create_index("ix_metrics_player_id", "metrics", ["player_id"], unique=False)
    op.create_table(
        "rounds",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("job_id", INTEGER, nullable=True),
        sa.Column("import_id", INTEGER, nullable=True),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("curriculum", INTEGER, nullable=False),
        sa.Column("game_version", sa.Text(), nullable=True),
        sa.Column("device", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name="fk_rounds_import_id"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_rounds_job_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_rounds_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_rounds"),
    )
    op.create_index("ix_rounds_league_id", "rounds", ["league_id"], unique=False)
    op.create_table(
        "task_reports",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("job_id", INTEGER, nullable=False),
        sa.Column("player_id", INTEGER, nullable=False),
        sa.Column("snapshot_id", INTEGER, nullable=True),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("curriculum", INTEGER, nullable=False),
        sa.Column("steps", INTEGER, nullable=True),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_task_reports_job_id"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_task_reports_player_id"),
        sa.ForeignKeyConstraint(
            ["snapshot_id"], ["snapshots.id"], name="fk_task_reports_snapshot_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_task_reports"),
    )
    op.create_index("ix_task_reports_player_id", "task_reports", ["player_id"], unique=False)
    op.create_table(
        "matches",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("round_id", INTEGER, nullable=False),
        sa.Column("seed", INTEGER, nullable=True),
        sa.Column("lineup", sa.JSON(), nullable=False),
        sa.Column("rated", sa.JSON(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.Column("steps", INTEGER, nullable=False),
        sa.Column("forfeits", sa.JSON(), nullable=True),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_matches_round_id"),
        sa.PrimaryKeyConstraint("id", name="pk_matches"),
    )
    op.create_index("ix_matches_round_id", "matches", ["round_id"], unique=False)
