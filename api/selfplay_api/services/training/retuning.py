"""Changing a league's settings as it runs, and refusing a change that could not take effect."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import deadline
from selfplay_api.services.jobs import queueing
from selfplay_api.services.rating import fits
from selfplay_api.services.training import population
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core import members, searching
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.kept_settings import kept_unless_named
from selfplay_league.core.libraries import added_to_preset
from selfplay_league.core.names import unknown
from selfplay_league.core.population import by_table
from selfplay_league.core.presets import PRESETS, overlaid, with_preset_of
from selfplay_league.core.records import parse
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.setting_changes import changed_settings

# These say how a game is run, and decide no match.
_FREE_TO_CHANGE = ("play.processes", "play.step_seconds")


def retune(session: Session, league: LeagueRow, tables: dict[str, Any], replace: bool) -> None:
    """Parts that are under way finish as they began."""
    was = league.settings
    new = _retuned(league, tables, replace)
    _check_ratings_keep_their_meaning(was, new)
    _check_source(session, league, new)
    _check_anchor(session, league, new)
    _check_networks(session, league, new)
    _check_search(league, new)
    _check_tuned_settings(was, new)
    league.settings = new
    population.retune(session, league, was)
    deadline.retune(session, league, was.competition)
    if new.rating.anchor != was.rating.anchor or new.rating.measure != was.rating.measure:
        for role in fits.roles(session, league):
            fits.outdate(session, league.id, role)


def _retuned(league: LeagueRow, tables: dict[str, Any], replace: bool) -> LeagueSettings:
    identity = {"name": league.name, "game": league.game, "plugin": league.plugin}
    changes = _with_ranges_by_table(tables)
    preset = changes.pop("preset", None)
    fresh = parse(LeagueRequest, identity | {"preset": preset}, "settings")
    defaults = fresh.model_dump(include=set(LeagueSettings.model_fields))
    under = league.settings.model_dump()
    if replace:
        under = overlaid(defaults, kept_unless_named(league.game, league.settings, preset))
    elif "preset" in tables:
        games_own = {name: added_to_preset(league.game or "", name) for name in PRESETS}
        under = with_preset_of(defaults, under, games_own)
    new = parse(LeagueSettings, overlaid(under, changes), "settings")
    parse(LeagueRequest, new.model_dump() | identity, "settings")  # for what needs its plugin
    return new


def _with_ranges_by_table(tables: dict[str, Any]) -> dict[str, Any]:
    """As they are stored, so that `"ppo.clip"` in quotes changes the range that is there."""
    match tables:
        case {"population": {"ranges": dict(ranges)} as own} if all("." in key for key in ranges):
            return tables | {"population": {**own, "ranges": by_table(ranges)}}
    return dict(tables)


def _check_ratings_keep_their_meaning(was: LeagueSettings, new: LeagueSettings) -> None:
    for change in changed_settings(was, new):
        if change.key in _FREE_TO_CHANGE:
            continue
        if change.key.startswith("play.") or change.key == "rating.mode":
            raise BadInput(
                f"{change.key} cannot change from {change.was} to {change.now}, since [play] and "
                "rating.mode say what the ratings mean; make a new league"
            )


def _check_tuned_settings(was: LeagueSettings, new: LeagueSettings) -> None:
    """Where every learner is a member, none would take up the league's value of such a setting."""
    if new.learner_roles.keys() != set(new.members):
        return
    for key in new.population.ranges_by_key:
        has_changed = members.value_of(was, key) != members.value_of(new, key)
        if has_changed and key in was.population.ranges_by_key:
            raise BadInput(
                f"{key} is tuned by the population; change population.ranges.{key}, or set one "
                f"member's as learners.NAME.{key}"
            )


def _check_search(league: LeagueRow, new: LeagueSettings) -> None:
    """A pending league's are left to its train jobs, since its game is not yet known."""
    if not league.spec:
        return
    for name in (None, *new.learners):
        own = new.of_learner(name) if name else new
        was = league.settings.of_learner(name) if name else league.settings
        # A plugin's function may have had that name since before there was a built-in one.
        may_be_plugins = bool(league.plugin) and own.training.algorithm == was.training.algorithm
        searching.check_learner(league.spec, own, built_in=not may_be_plugins)


def _check_source(session: Session, league: LeagueRow, new: LeagueSettings) -> None:
    if league.settings.submissions.source and not new.submissions.source:
        active = select(SnapshotRow.name).filter_by(league_id=league.id, state="active")
        if source := session.scalar(active.filter_by(is_source=True).limit(1)):
            raise Conflict(f"{source} is source; retire it before the league stops allowing that")


def _check_anchor(session: Session, league: LeagueRow, new: LeagueSettings) -> None:
    anchor = new.rating.anchor
    if anchor is not None and anchor not in (league.settings.rating.anchor, "mean"):
        names = list(session.scalars(select(SnapshotRow.name).filter_by(league_id=league.id)))
        if anchor not in names:
            raise BadInput(f"rating.anchor: {unknown('snapshot', anchor, names)}")


def _check_networks(session: Session, league: LeagueRow, new: LeagueSettings) -> None:
    """A learner that has a network keeps it, unless it is one that starts afresh now and then."""
    in_a_part = queueing.open_jobs(
        session, JobRow.league_id == league.id, JobRow.order.is_not(None)
    )
    begun = {job.player_id for job in in_a_part}
    # One that was started from a snapshot has that snapshot's network, whatever the settings say.
    query = select(PlayerRow).filter_by(league_id=league.id, kind="learner", start_id=None)
    for player in session.scalars(query.order_by(PlayerRow.id)):
        own = new.of_learner(player.name)
        if own.training.reset or not (player.learner or player.id in begun):
            continue
        for change in changed_settings(league.settings.of_learner(player.name), own):
            if change.key.startswith("network."):
                raise BadInput(
                    f"{player.name} has trained with {change.key} = {change.was}, and keeps its "
                    f"network; give {change.now} to a new learner, as learners.NAME.{change.key}"
                )
