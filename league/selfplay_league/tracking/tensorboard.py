"""A train job's metrics as TensorBoard's event files."""

from contextlib import ExitStack
from pathlib import Path

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput
from selfplay_league.tracking.follow import follow_metrics, train_job


def track(client: Client, job: int, folder: str) -> None:
    """A run per learner, in `folder/league/role/player`, which its later jobs continue."""
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        raise BadInput("TensorBoard needs `pip install tensorboardX`") from None

    league = train_job(client, job).league
    writer = None
    with ExitStack() as stack:
        for metric in follow_metrics(client, job):
            if writer is None:
                run = Path(folder, league, metric.role, metric.player)
                writer = stack.enter_context(
                    SummaryWriter(str(run), flush_secs=2, filename_suffix=f".{job}")
                )
            for name, value in metric.values.items():
                writer.add_scalar(name, value, metric.steps)
