import pytest

from selfplay_league.training import part


@pytest.fixture
def all_copies(monkeypatch):
    """A short part plays few copies, and so takes as many steps of the arena as a longer one."""
    monkeypatch.setattr(part, "_LEAST_STEPS_PER_COPY", 16)
