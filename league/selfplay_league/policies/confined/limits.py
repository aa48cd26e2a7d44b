"""Whether a league takes source, and what that source may use."""

from typing import Annotated

from pydantic import Field

from selfplay_league.records import Form


class SubmissionSettings(Form):
    source: bool = False
    """Accept submissions that hold Python source, and run them confined."""
    memory_mb: Annotated[int, Field(ge=128, le=2**20)] = 2048
    """Memory that one submission may allocate, its weights included."""
    step_seconds: Annotated[float, Field(gt=0, le=3600)] = 10
    """How long it may take over one batch of decisions before it forfeits."""
    start_seconds: Annotated[float, Field(gt=0, le=3600)] = 60
    """How long it may take to load."""
