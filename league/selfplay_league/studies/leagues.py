"""Bringing a server's leagues into line with a study's file, or refusing the file."""

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput
from selfplay_league.studies.file import Study
from selfplay_league.wire.leagues import League, LeagueRequest
from selfplay_league.wire.setting_changes import changed_settings, check_same_game


def prepare(client: Client, study: Study) -> list[str]:
    """Returns a sentence for each change to a league that was there. A refusal changes nothing."""
    known = {league.name: league for league in client.leagues() if league.state != "rejected"}
    wanted = [study.pool, *(run.league for run in study.runs)]
    outdated = []
    for request in wanted:
        league = known.get(request.name)
        if league and (conflict := _conflict(league, request, is_pool=request is study.pool)):
            if _has_begun(client, league):
                raise BadInput(conflict)
            outdated.append(league.name)

    changes = []
    for name in outdated:
        client.delete_league(name)
        del known[name]
        changes.append(f"{name} had saved nothing, and is made anew from the changed file.")
    for request in wanted:
        if league := known.get(request.name):
            changes += _update(client, league, request)
        else:
            client.create_league(request)
    for league in known.values():
        # Pausing keeps its job, and so its schedules, in case the file takes it back.
        if _is_dropped(study, league) and not league.paused:
            client.pause(league.name)
            changes.append(f"{league.name} is no longer in the study, and is paused.")
    return changes


def _conflict(league: League, wanted: LeagueRequest, is_pool: bool) -> str | None:
    """A run that had trained partly in one way and partly in another would be neither variant."""
    try:
        check_same_game(league, wanted)
    except BadInput as error:
        cause, _, _ = str(error).rpartition(";")
        return f"{league.name} has begun, so {cause}; give the study a new `name`"
    for key, was, now in changed_settings(league.settings, wanted):
        is_shared = key.startswith("play.") or key == "rating.mode"
        if is_shared or not is_pool:
            return (
                f"{league.name} has begun with {key} = {was}, and the file now has {now}; put that "
                f"back, or give the {'study' if is_shared else 'variant or the study'} a new name"
            )
    return None


def _has_begun(client: Client, league: League) -> bool:
    """Whether it holds anything but its bots."""
    bots = {bot for role in league.spec.roles for bot in role.bots} if league.spec else set()
    if any(each.player not in bots for each in client.snapshots(league.name)):
        return True
    return bool(client.metrics(league.name))


def _update(client: Client, league: League, wanted: LeagueRequest) -> list[str]:
    changes = []
    if changed := changed_settings(league.settings, wanted):  # only the pool's get this far
        tables = {change.key.partition(".")[0] for change in changed}
        client.retune(league.name, wanted.model_dump(mode="json", include=tables))
        changes += [f"Changed {key} of {league.name}: {was} -> {now}" for key, was, now in changed]
    if league.public != wanted.public:
        client.publish(league.name, wanted.public)
        changes.append(f"{league.name} {'is public' if wanted.public else 'needs a token'} now.")
    if league.paused:
        client.pause(league.name, paused=False)
        changes.append(f"{league.name} was paused, and goes on.")
    return changes


def _is_dropped(study: Study, league: League) -> bool:
    owner, _, run = league.name.partition(".")
    return owner == study.name and league.game == study.pool.game and study.has_dropped(run)
