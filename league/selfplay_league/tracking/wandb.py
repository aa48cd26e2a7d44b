"""A train job's metrics and snapshots as a run in Weights & Biases."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput, Forbidden, NotFound
from selfplay_league.tracking.follow import follow_metrics, train_job


def track(client: Client, job: int, project: str) -> None:
    """A run per job, grouped by league, with each snapshot's checkpoint as an artifact."""
    about = train_job(client, job)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        import wandb
    except ImportError:
        raise BadInput("Weights & Biases needs `pip install wandb`") from None

    league = client.league(about.league)
    config = league.model_dump(mode="json", include={"game", "options", "settings"})
    name = f"{about.player} (job {job})"
    with wandb.init(project=project, group=league.name, name=name, config=config) as run:
        for metric in follow_metrics(client, job):
            run.log(metric.values, step=metric.steps)
            if metric.snapshot is None:
                continue
            # Its file may have been retired by now, and a read token gets no weights.
            with suppress(NotFound, Forbidden), tempfile.TemporaryDirectory() as folder:
                snapshot = client.snapshot(metric.snapshot)
                file = Path(folder, f"{snapshot.name}.safetensors")
                file.write_bytes(client.checkpoint(snapshot.id))
                lineage = f"{league.name}.{metric.role}.{metric.player}"
                allowed_name = re.sub(r"[^A-Za-z0-9_.-]", "_", lineage)
                metadata = snapshot.model_dump(mode="json")
                artifact = wandb.Artifact(allowed_name, "model", metadata=metadata)
                artifact.add_file(str(file))
                run.log_artifact(artifact)
