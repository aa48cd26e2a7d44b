"""A population's members and their history, as tables."""

from collections.abc import Sequence
from functools import partial

from selfplay_cli.tables import Columns, Figure, fields, show
from selfplay_league.wire.population import Member, MemberEvent


class _Value(Figure):
    """With all the figures that a member's value has."""

    def __str__(self) -> str:
        return f"{self:.10g}"


def show_members(members: Sequence[Member], as_json: bool, if_empty: str) -> None:
    columns = {
        **_who(members),
        "last rank": lambda member: member.rank,
        **_values(members),
        "descends from": _descent,
    }
    show(members, columns, as_json, if_empty)


def show_events(events: Sequence[MemberEvent], as_json: bool, if_empty: str) -> None:
    columns = {
        **_who(events),
        "rank": lambda event: event.contest and event.contest.rank,
        "beside the leader (95%)": _gap,
        "then": lambda event: f"copied {event.copied.name}" if event.copied else event.kind,
        **_values(events),
    }
    show(events, columns, as_json, if_empty)


def _who(rows: Sequence[Member | MemberEvent]) -> Columns:
    role = ["role"] if len({row.role for row in rows}) > 1 else []
    return fields("player", *role, "steps")


def _values(rows: Sequence[Member | MemberEvent]) -> Columns:
    keys = dict.fromkeys(key for row in rows for key in row.values)
    return {key: partial(_value, key) for key in keys}


def _value(key: str, row: Member | MemberEvent) -> Figure | None:
    return _Value.of(row.values.get(key))


def _descent(member: Member) -> str | None:
    """The snapshots that were copied on the way to its weights."""
    return " > ".join(each.copied.name for each in member.lineage if each.copied) or None


def _gap(event: MemberEvent) -> str | None:
    if event.contest is None or event.contest.rank == 1:
        return None
    gap = event.contest.gap
    if gap.measure == "wins":
        return f"{round(gap.value)} Elo ({round(gap.low)} to {round(gap.high)})"
    return f"{Figure(gap.value)} ({Figure(gap.low)} to {Figure(gap.high)})"
