"""An arena, with policies ready to act in it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace

from selfplay_league.checkpoints.submission import Submission, check_form
from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.core.libraries import SOURCE_FORMS
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.plays import simulations_of
from selfplay_league.core.searching import check_can_search
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.turns import Policy
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.game import Game
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.referee import Referee
from selfplay_league.policies.confined.activity import Activity
from selfplay_league.policies.confined.policy import ConfinedPolicy
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.policies.scripted import ScriptedBot
from selfplay_league.policies.timed import SecondsTaken, TimedPolicy
from selfplay_league.policies.ways import network_policy


@dataclass(frozen=True)
class Confined:
    """Submitted source, what it is allowed, and what it has done."""

    submission: Submission
    role: RoleSpec
    limits: SubmissionSettings
    activity: Activity = field(default_factory=Activity)


Member = Network | Confined | str  # the last is a bot's name
Roster = Mapping[int, Member]  # whoever may fill a seat, by its key in lineups


@contextmanager
def open_runner(
    game: Game,
    roster: Roster,
    copies: int,
    wants: Wants = Wants(),  # noqa: B008
    actors: Callable[[Arena], Mapping[int, Policy]] = lambda _: {},
    network_seconds: SecondsTaken | None = None,
    wrap: Callable[[int, Policy], Policy] = lambda key, policy: policy,
) -> Iterator[MatchRunner]:
    """Each network is shown the encoding that it was trained on, and no other is computed.

    The policies that `actors` makes act in place of the roster's under the same keys. The time that
    each network takes is added to `network_seconds`. What `wrap` makes of a policy acts for it.
    """
    leaves = set(wants.leaves).union(*(_leaves_read(game, member) for member in roster.values()))
    referee = Referee(game)
    wants = replace(wants, leaves=leaves, infos=wants.infos or referee.needs_infos)
    with closing(game.arena(copies, wants)) as arena, ExitStack() as children:
        policies = {}
        for key, member in roster.items():
            if isinstance(member, Confined):
                policies[key] = _started(children, game, key, member)
            else:
                policies[key] = _policy(game, arena, member)
            if isinstance(member, Network) and network_seconds is not None:
                policies[key] = TimedPolicy(policies[key], key, network_seconds)
            policies[key] = wrap(key, policies[key])
        yield MatchRunner(arena, {**policies, **actors(arena)}, referee)


def _leaves_read(game: Game, member: Member) -> set[str]:
    if isinstance(member, Network):
        return set(member.architecture.inputs)
    if isinstance(member, str) and (member == RANDOM_BOT or game.adapter.has_bot(member)):
        return set()
    leaves = {leaf for role in game.spec.roles for leaf in role.encoding}
    if isinstance(member, Confined) and member.submission.form in SOURCE_FORMS:
        leaves.update(SOURCE_FORMS[member.submission.form].extra_leaves)
    return leaves


def _started(children: ExitStack, game: Game, key: int, member: Confined) -> Policy:
    try:
        check_form(member.submission, game.spec.name)
        rules = game.adapter.action_rules
        policy = ConfinedPolicy(
            member.submission, member.role, member.limits, rules, member.activity
        )
        return children.enter_context(policy)
    except BadInput as error:
        raise PolicyFault(str(error), key, member.activity.printed) from None


def _policy(game: Game, arena: Arena, member: Network | str) -> Policy:
    if isinstance(member, Network):
        if simulations_of(member.plays):
            check_can_search(game.spec, member.architecture, f"playing by `{member.plays}`")
        return network_policy(member, arena)
    if member == RANDOM_BOT:
        return RandomBot()
    if game.adapter.has_bot(member):
        return game.adapter.bot(member, arena)
    return ScriptedBot(game, game.plugin.find("bot", member))
