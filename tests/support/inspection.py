"""What `selfplay check` reports, without its wait for a steady figure of speed."""

from contextlib import contextmanager
from unittest import mock

from selfplay_league.play import determinism, inspection


@contextmanager
def briefly(finds_slow_changes=False):
    """Unless it `finds_slow_changes`, only a few matches lie between the two plays of a seed."""
    between = determinism._MOST_MATCHES_BETWEEN if finds_slow_changes else 5
    with (
        mock.patch.object(inspection, "_TIMED_SECONDS", 0.001),
        mock.patch.object(determinism, "_MOST_MATCHES_BETWEEN", between),
    ):
        yield


def report_on(game, matches=2, copies=1, finds_slow_changes=False, **more):
    with briefly(finds_slow_changes):
        return inspection.inspect_game(game, matches, copies, **more)
