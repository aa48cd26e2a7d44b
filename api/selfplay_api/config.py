"""How one API process is set up."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Config:
    data_dir: Path
    """Holds uploads in transit, and the database and files unless their URLs are set."""
    database_url: str | None = None
    blob_url: str | None = None
    lease_seconds: float = 30.0
    max_upload_bytes: int = 2 * 2**30
    """For all but the files that workers write."""
    requests_per_minute: int = 6000
    """For each token, and for each address that shows none."""
    unused_file_seconds: float = 900.0
    """How long a file that nothing refers to is kept."""
    listen_url: str | None = None
    """The database once more, for LISTEN, where `database_url` is a pooler's."""
    stall_seconds: float = 60.0
    """How long a request's body may take over each 64 KiB."""
    path_prefix: str = ""
    """Where a proxy serves us, like /selfplay."""
