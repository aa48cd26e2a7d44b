"""A league's settings. The docstring under each is its line of help."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, ValidationInfo, field_validator, model_validator

from selfplay_league.core.errors import BadInput
from selfplay_league.core.leaderboard import LeagueMeasure, Measure
from selfplay_league.core.libraries import NETWORK_KINDS
from selfplay_league.core.names import DEFAULT_LEARNER
from selfplay_league.core.plays import MOST_SIMULATIONS, SAMPLING, Plays
from selfplay_league.core.population import PopulationSettings, Values, by_table
from selfplay_league.core.presets import overlaid
from selfplay_league.core.records import ANSWER, Count, Form, Name, OneOf, Share, parse
from selfplay_league.core.spec import Options

Weight = Annotated[float, Field(ge=0, le=100)]
Width = Annotated[int, Field(ge=1, le=8192)]
EloGap = Annotated[float, Field(ge=-1000, le=1000)]
Risk = Annotated[float, Field(gt=0, lt=0.5)]
Days = Annotated[float, Field(gt=0, le=36_500)]
MemoryKind = Literal["none", "gru", "lstm"]
SeatNames = Annotated[tuple[str, ...], Field(min_length=1)]


class PlaySettings(Form):
    score: Annotated[str, Field(pattern="^(return|win|info:.+)$")] | None = None
    """What is rated: `return`, `win` or `info:KEY`. Unset: the game's own score, or `return`."""
    max_steps: Count | None = None
    """Steps of the game after which a match is cut short. Unset: it must end by itself."""
    roles: dict[Name, SeatNames] = Field(default={})
    """Each role's seats, like `{hunter = ["a", "b"], prey = ["c"]}`. Empty: inferred."""
    teams: tuple[SeatNames, ...] = ()
    """Seats that share their mean score, like `[["a", "b"], ["c", "d"]]`."""
    cooperative: bool | None = None
    """Compare a role's snapshots across matches, not within one. Unset: inferred."""
    keeps_state: bool = False
    """The game remembers earlier matches, so each rated match gets a fresh copy of it."""
    held_out_maps: bool = False
    """Evaluate on maps that training never uses, in a game that has maps."""
    shaping: Name | None = None
    """Which of the game's own sets of training rewards is paid. Unset: the first that it lists."""
    bots: Annotated[tuple[Name, ...], Field(max_length=16)] | None = None
    """Bots beside `random`, like `["mcts-25", "mcts-400"]`. Unset: the game's and the plugin's."""
    metrics: Name | None = None
    """The plugin's function that measures each seat after a match."""
    check_bounds: bool = True
    """Fail if an observation is outside the bounds of its Box."""
    step_seconds: Annotated[float, Field(gt=0, le=86_400)] = 120
    """How long one step of all the copies may take before the game counts as hung."""
    processes: Annotated[int, Field(ge=1, le=256)] = 1
    """Processes that a job spreads a slow game's copies over. OpenSpiel's use one."""


class NetworkSettings(Form):
    kind: Annotated[str, OneOf(("auto", "mlp", "conv", *NETWORK_KINDS))] = "auto"
    """`conv` convolves boards and images, and `mlp` flattens them. Others are one game's own."""
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)] = (128, 128)
    """Widths of the fully connected layers."""
    channels: Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)] = (48,)
    """Channels of the convolutions: the first is 4 x 4, the others are 3 x 3."""
    layer_norm: bool = False
    """Normalise the output of each fully connected layer."""
    module: Name | None = None
    """The plugin's network, in place of the four settings above."""
    options: Options = Field(default={})
    """Keyword arguments for that network, or for a game's own."""
    masks: Annotated[tuple[Name, ...], Field(max_length=16)] = ()
    """The game's or the plugin's rules for options that it never takes. Snapshots keep them."""
    memory: MemoryKind = "none"
    """`gru` or `lstm` lets each seat remember its match."""
    memory_width: Width = 64
    """Width of that memory."""
    normalise: bool | None = None
    """Standardise observations by running statistics. Unset: those with bounds wider than 2."""


class TrainingSettings(Form):
    steps: Count = 2_000_000
    """Decisions, by any seat, that a train job plays unless it names its own limit."""
    snapshot_every: Count = 200_000
    """Steps between snapshots. A train job also ends with one, unless it has just reset."""
    snapshot_rule: Literal["steps", "win_rate", "gate"] = "steps"
    """`win_rate` waits until all opponents are beaten. With `gate`, it must beat the last one."""
    snapshot_win_rate: Share = 0.7
    """What `win_rate` waits for, up to twice `snapshot_every`."""
    plays: Plays = SAMPLING
    """How its snapshots play: `sampling`, `greedy`, or under a search, like `search-100`."""
    reset: Share = 0
    """The chance that the learner starts afresh after a snapshot."""
    copies: Annotated[int, Field(ge=1, le=65_536)] = 32
    """Matches played at once. Replicas share them out."""
    random_opening: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """Most random moves that open a training match. Unset: up to 8 in board games, else none."""
    part_seconds: Annotated[float, Field(gt=0, le=86_400)] = 60
    """Time after which a job plays out its matches, saves, and lets other jobs have the worker."""
    reward: Name | None = None
    """The plugin's function that shapes the learner's rewards. Scores are never shaped."""
    algorithm: Name | None = None
    """The learning algorithm: `ppo`, `mmd`, `alphazero`, or the plugin's function. Unset: `ppo`."""
    tasks: Literal["weight", "learnability"] = "weight"
    """How a curriculum's tasks are drawn: by their weights, or most those within reach."""
    needs_gpu: bool = False
    """Give train jobs only to workers that have a GPU."""
    replicas: Annotated[int, Field(ge=1, le=1024)] = 1
    """Most processes that train the learner together, each on a free core or GPU."""
    exchange_every: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Updates of each replica between exchanges. Unset: from 4 for two to 1 for five or more."""
    exchange_seconds: Annotated[float, Field(ge=1, le=86_400)] = 120
    """How long a replica waits for the others before the part ends without them."""


class PPOSettings(Form):
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    """Adam's step size at the start of a train job."""
    anneal: bool = True
    """Lower the learning rate in a straight line to a tenth by the end of each train job."""
    batch: Annotated[int, Field(ge=2, le=2**24)] = 2048
    """Learner's decisions gathered for each update."""
    minibatch: Annotated[int, Field(ge=2, le=2**24)] = 256
    """Decisions in each gradient step."""
    epochs: Annotated[int, Field(ge=1, le=100)] = 4
    """Passes over each batch."""
    sequence: Annotated[int, Field(ge=1, le=4096)] = 16
    """Decisions in a row that a network with memory is trained through."""
    horizon: Annotated[int, Field(ge=1, le=4096)] = 1
    """Decisions in a row that a seat gathers before any joins a batch. Most games set it."""
    gamma: Share = 0.99
    """Discount from one decision of a seat to its next."""
    gae_lambda: Share = 0.95
    """How far advantages trust later rewards (1) rather than the value estimate (0)."""
    clip: Annotated[float, Field(gt=0, le=1)] = 0.2
    """How far an update may move an action's probability ratio from 1."""
    entropy_weight: Weight = 0.01
    """Bonus for varied play. Too little, and self-play collapses to a few lines."""
    signalling_weight: Weight = 0
    """Where several roles share one reward, a bonus for choices that tell what the seat sees."""
    wait_for_outcome: bool = False
    """Teach the policy nothing until rewards have differed, or a seat's play has terminated."""
    value_weight: Weight = 0.5
    """Weight of the value loss beside the policy loss."""
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    """Longer gradients are scaled down to this length."""


class AlphaZeroSettings(Form):
    simulations: Annotated[int, Field(ge=2, le=MOST_SIMULATIONS)] = 16
    """Simulations for each move in training. `training.plays` says how many a snapshot makes."""
    considered: Annotated[int, Field(ge=2, le=256)] = 8
    """Actions that the search tries at its root, drawn by the network's own policy."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 4e-3
    """The step size at the start of a train job."""
    anneal: bool = True
    """Lower the learning rate in a straight line to a twentieth by the end of each train job."""
    buffer: Annotated[int, Field(ge=1, le=2**26)] = 200_000
    """Positions in the replay buffer, or as many as fit in 512 MB."""
    batch: Annotated[int, Field(ge=1, le=2**24)] = 1024
    """New positions gathered for each update."""
    minibatch: Annotated[int, Field(ge=1, le=2**24)] = 512
    """Positions in each gradient step."""
    reuse: Annotated[float, Field(gt=0, le=1000)] = 4
    """How often a position is learned from, on average."""
    td_lambda: Share = 0.8
    """How far value targets trust the match's result (1) rather than the search's value (0)."""
    value_weight: Weight = 1.0
    """Weight of the value loss beside the policy loss."""
    weight_decay: Share = 0.05
    """Each step shrinks the body's matrices by this, times the learning rate."""


class MMDSettings(Form):
    magnet_weight: Weight = 1.0
    """Weight of the KL divergence from the magnet, which damps self-play's cycles."""
    magnet_steps: Count = 400_000
    """Steps by which the magnet trails the learner: its moving average's time constant."""
    barrier_weight: Weight = 0.03
    """Weight of a log barrier, which keeps every legal action in play."""
    final_entropy_share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """`ppo.entropy_weight` and the barrier fall geometrically to this share in each train job."""
    average_share: Share = 0.18
    """Snapshots average the weights over about this last share of the steps. 0: no averaging."""


BUILT_IN_SAMPLERS = (
    "latest",
    "window",
    "uniform",
    "prioritised",
    "quality",
    "nash",
    "rating",
    "main",
    "main_exploiter",
    "league_exploiter",
)


class OpponentSettings(Form):
    sampler: (
        Name | Annotated[dict[Name, Annotated[float, Field(gt=0, le=10**6)]], Field(min_length=1)]
    ) = "window"
    """What draws frozen snapshots: a sampler, or a mix like `{prioritised = 3, uniform = 1}`."""
    priority: Literal["hard", "even", "capped"] = "hard"
    """How `prioritised` weighs a win rate p: (1-p)^2, p(1-p) or min(0.5, 1-p)."""
    players: Annotated[tuple[Annotated[str, Field(max_length=64)], ...], Field(max_length=256)] = ()
    """Other players whose snapshots it meets: learners, entrants or bots. `*` is every learner."""
    window: Annotated[int, Field(ge=1, le=10**6)] = 10
    """How many of each player's newest snapshots the `window` sampler draws from."""
    at_once: Annotated[int, Field(ge=1, le=256)] = 4
    """Snapshots drawn for each part of a train job. Each costs a forward pass per step."""
    mirror: Share = 0.8
    """Share of training matches in which the learner takes every seat of its role."""
    learner_seats: Annotated[int, Field(ge=1, le=10**6)] = 1
    """Seats that it takes in the other matches; whole teams, where there are teams."""
    learner_share: Annotated[float, Field(gt=0, le=1)] | None = None
    """The same as a share of its role's seats, in place of `learner_seats`."""
    payoff_matches: Annotated[int, Field(ge=2, le=10**6)] = 100
    """Matches in which the `nash` sampler measures each pair of snapshots."""

    @property
    def shares(self) -> dict[str, float]:
        return {self.sampler: 1} if isinstance(self.sampler, str) else self.sampler


class RatingSettings(Form):
    measure: LeagueMeasure = "wins"
    """What ranks count: who `wins`, the size of the `score`, or the weighted score at `tasks`."""
    placement_matches: Annotated[int, Field(ge=2, le=10**6)] = 40
    """Rated matches that a new snapshot plays without anyone asking."""
    contenders: Annotated[int, Field(ge=2, le=64)] = 2
    """Snapshots in each round, where the game has that many sides."""
    mode: Literal["pvp", "pve"] = "pvp"
    """In `pvp` contenders share a match. In `pve` each has all of its role's seats in turn."""
    anchor: Annotated[str, Field(max_length=100)] | None = None
    """The snapshot whose `elo` is 0, or `mean`. Unset: `random`, if it has played."""

    @property
    def pairwise_measure(self) -> Measure:
        """For whatever compares two sides. Seats' scores are weighted as the tasks' groups are."""
        return "score" if self.measure == "tasks" else self.measure


class RetentionSettings(Form):
    keep_last: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """Active snapshots that each player keeps; older ones are retired. Unset: all of them."""
    thin: bool = False
    """Beyond the last (10 unless set), keep ever fewer as they age."""
    keep_nash: bool = False
    """Beyond the last (10 unless set), keep those that a Nash mixture uses."""
    delete_files: bool = False
    """Delete a retired snapshot's checkpoint too. Its matches and its rating always stay."""
    job_days: Days | None = None
    """Days that a finished job is kept, with its log, result and replay. Unset: for good."""
    log_days: Days | None = None
    """Days that a finished job's log is kept. Unset: as long as the job."""
    metric_days: Days | None = None
    """Days after which training metrics are thinned to one for each snapshot. Unset: never."""


class GateSettings(Form):
    elo0: EloGap = 0.0
    """A candidate this far ahead, or less, should fail. By `score`, this is normalised Elo."""
    elo1: EloGap = 30.0
    """One this far ahead, or more, should pass."""
    alpha: Risk = 0.05
    """The chance that one at `elo0` passes."""
    beta: Risk = 0.05
    """The chance that one at `elo1` fails."""
    max_pairs: Annotated[int, Field(ge=1, le=10**9)] = 2000
    """Where the test ends undecided."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.elo0 >= self.elo1:
            raise ValueError(f"elo0 ({self.elo0:g}) must be less than elo1 ({self.elo1:g})")
        return self


class SubmissionSettings(Form):
    source: bool = False
    """Accept submissions that hold Python source, and run them confined."""
    memory_mb: Annotated[int, Field(ge=128, le=2**20)] = 2048
    """Memory that one submission may allocate, with its weights but not numpy's or torch's own."""
    step_seconds: Annotated[float, Field(gt=0, le=3600)] = 10
    """How long it may take over one batch of decisions before it forfeits."""
    start_seconds: Annotated[float, Field(gt=0, le=3600)] = 60
    """How long it may take to load."""
    simulations: Annotated[int, Field(ge=0, le=MOST_SIMULATIONS)] = 1000
    """Most simulations for each move that an uploaded network may search with. 0 allows none."""
    bank_seconds: Annotated[float, Field(ge=0, le=86_400)] = 0
    """Its own time for each seat in a match, or 0 for no such limit. A new league has 10."""
    increment_seconds: Annotated[float, Field(ge=0, le=3600)] = 0.02
    """What each decision adds to that time bank."""
    strict_trial: bool = False
    """Reject one that forfeits its whole trial. A new league has `true`."""

    @property
    def has_bank(self) -> bool:
        return self.source and self.bank_seconds > 0


# A league that was stored without these settings keeps its rules, so the fields' own defaults
# are release 0.1.0's.
NEW_SUBMISSION_RULES = {"bank_seconds": 10, "strict_trial": True}


MOST_FINAL_MATCHES = 200_000


class CompetitionSettings(Form):
    deadline: AwareDatetime | None = None
    """When uploads close and the final starts, like `2027-03-01T12:00:00Z`. Unset: no final."""
    prizes: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many of the first places the final must settle."""
    confidence: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    """How sure the final must be of a prize place. Short of that, the place is a tie."""
    matches: Annotated[int, Field(ge=2, le=MOST_FINAL_MATCHES)] | None = None
    """The final's budget. Every pair meets, whatever it is. Unset: 1,000 for each entrant."""
    baselines: Annotated[
        tuple[Annotated[str, Field(max_length=100)], ...], Field(max_length=64)
    ] = ()
    """Bots, players or snapshots that play in the final, and take no place."""
    hidden: bool = False
    """Show the final's results to admins alone, until `selfplay final publish`."""

    @field_validator("deadline", mode="before")
    @classmethod
    def _names_one_moment(cls, given: object) -> datetime | None:
        """pydantic would take `2027` for seconds since 1970."""
        if given is None:
            return None
        advice = "write a date, a time and a zone, like 2027-03-01T12:00:00Z or ...T12:00:00-05:00"
        try:
            moment = datetime.fromisoformat(str(given))
        except ValueError:
            raise ValueError(f"{str(given)[:60]!r} is not a time; {advice}") from None
        if moment.tzinfo is None:
            raise ValueError(f"{given} has no time zone; {advice}")
        if not 1970 <= moment.year < 3000:
            raise ValueError(f"the year {moment.year} is not from 1970 to 2999")
        return moment


class ExhibitionSettings(Form):
    guests: bool = False
    """Let all who can see the league play against its snapshots, and not only admins."""
    hides_nothing: bool | None = None
    """Show a person the whole game and every move, not one seat's view. Unset: as the game says."""


class LearnerSettings(Form):
    """Where one learner differs from the league."""

    role: Name | None = None
    network: Options = Field(default={})
    training: Options = Field(default={})
    ppo: Options = Field(default={})
    mmd: Options = Field(default={})
    alphazero: Options = Field(default={})
    opponents: Options = Field(default={})

    @field_validator("network", "training", "ppo", "mmd", "alphazero", "opponents")
    @classmethod
    def _known_in_an_answer(cls, own: Options, info: ValidationInfo) -> Options:
        table: Form = LeagueSettings.model_fields[str(info.field_name)].default
        return table.known(own) if info.context == ANSWER else own


class LeagueSettings(Form):
    learners: Annotated[dict[Name, LearnerSettings], Field(max_length=64)] = Field(default={})
    """Each learner's own `role`, and its own tables, such as `network` or `ppo`. Empty: `main`."""
    play: PlaySettings = PlaySettings()
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    ppo: PPOSettings = PPOSettings()
    alphazero: AlphaZeroSettings = AlphaZeroSettings()
    mmd: MMDSettings = MMDSettings()
    opponents: OpponentSettings = OpponentSettings()
    population: PopulationSettings = PopulationSettings()
    rating: RatingSettings = RatingSettings()
    retention: RetentionSettings = RetentionSettings()
    gate: GateSettings = GateSettings()
    submissions: SubmissionSettings = SubmissionSettings()
    competition: CompetitionSettings = CompetitionSettings()
    exhibitions: ExhibitionSettings = ExhibitionSettings()

    @property
    def shares_time(self) -> bool:
        """Whether a slow entrant plays fewer matches. No league of release 0.1.0 has either."""
        return self.submissions.has_bank or self.competition.deadline is not None

    @property
    def members(self) -> tuple[str, ...]:
        """The learners of its population."""
        return self.population.names(tuple(self.learners))

    @property
    def learner_roles(self) -> dict[str, str | None]:
        """All of its learners, each with its one role, or None if it trains in every role."""
        roles = {name: each.role for name, each in self.learners.items()}
        return (dict.fromkeys(self.members) | roles) or {DEFAULT_LEARNER: None}

    def of_learner(self, name: str, tuned: Values | None = None) -> "LeagueSettings":
        """`tuned` are the values that it has as a member of the population."""
        if name not in self.learners and not tuned:
            return self
        own = self.learners.get(name, LearnerSettings()).model_dump(exclude={"role"})
        own = overlaid(own, by_table(tuned or {}))
        # Every request reads its league's settings, so only the tables that differ are validated.
        tables = {table: getattr(self, table) for table in LeagueSettings.model_fields}
        del tables["learners"]
        for table, changes in own.items():
            if changes:
                tables[table] = overlaid(tables[table].model_dump(), changes)
        return parse(LeagueSettings, tables, f"learners.{name}")

    @model_validator(mode="after")
    def _learners_are_valid(self) -> Self:
        try:
            for name in self.learners:
                self.of_learner(name)
        except BadInput as error:
            raise ValueError(str(error)) from None
        return self
