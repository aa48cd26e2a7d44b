"""Finding out whether confinement works on this machine, by trying it."""

import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from selfplay_league.core.errors import Unavailable
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.policies.confined import libraries
from selfplay_league.policies.confined.process import ConfinedProcess, Ended


def why_unconfined(private: Iterable[Path] = ()) -> str | None:
    """Why source must not run here, or None if it may. `private` folders must be out of reach."""
    limits = SubmissionSettings()
    for folder in (Path.cwd(), Path(tempfile.gettempdir()), *private):
        for library in libraries.readable():
            if folder.resolve().is_relative_to(library):
                return f"{folder} is inside {library}, which submitted code may read; move it"
    try:
        with (
            closing(ConfinedProcess(limits.memory_mb)) as process,
            tempfile.NamedTemporaryFile() as file,
        ):
            reply, _ = process.ask({"do": "probe", "file": file.name}, b"", limits.start_seconds)
            return reply.error
    except (Unavailable, OSError) as error:
        return str(error)
    except Ended as ended:
        return f"the confined process {ended}"
