"""OpenSpiel's entry among the game libraries."""

from selfplay_league.core.library import Defaults, Library
from selfplay_league.core.presets import Fields

_KUHN = "openspiel:kuhn_poker"
_LEDUC = "openspiel:leduc_poker"
_PAST = ("fictitious", "prioritised")

# Games that are played for chips, points or a price. Each is the start of one or more names.
_STAKES = (
    "kuhn_poker",
    "leduc_poker",
    "universal_poker",
    "repeated_poker",
    "repeated_leduc_poker",
    "blackjack",
    "bridge",
    "tiny_bridge",
    "dou_dizhu",
    "euchre",
    "gin_rummy",
    "hearts",
    "oh_hell",
    "skat",
    "spades",
    "tarok",
    "bargaining",
    "first_sealed_auction",
    "negotiation",
    "sheriff",
    "matrix_brps",
)

_BY_SCORE = {"rating": {"measure": "score"}}

# Every game whose utility OpenSpiel declares `IDENTICAL`. The API cannot ask it, so a test does.
COOPERATIVE = (
    "bridge_uncontested_bidding",
    "coop_box_pushing",
    "hanabi",
    "matrix_coordination",
    "tiny_bridge_2p",
    "tiny_hanabi",
)
# Partners need predictable play, which no rival punishes. And where a team can lose what it has
# won, only a real discount makes winning it worth learning.
_COOPERATION = {"ppo": {"entropy_weight": 0.01, "gamma": 0.9}}


def _poker(hidden: list[int], learning_rate: float, entropy_weight: float) -> Fields:
    return {
        "network": {"hidden": hidden},
        "training": {"copies": 1024, "snapshot_every": 100_000},
        "ppo": {"learning_rate": learning_rate, "entropy_weight": entropy_weight, "gae_lambda": 1},
    }


def _psro(payoff_matches: int, **ppo: float) -> Fields:
    return {
        "training": {"snapshot_every": 200_000},
        "ppo": {"learning_rate": 8e-3, **ppo},
        "opponents": {"payoff_matches": payoff_matches},
    }


def _mmd(steps: int, ppo: Fields, mmd: Fields) -> Fields:
    return {"training": {"steps": steps, "snapshot_every": steps // 20}, "ppo": ppo, "mmd": mmd}


# Kuhn poker has no line so rare that it needs the barrier.
_KUHN_MMD = _mmd(
    20_000_000, {"entropy_weight": 0.12}, {"barrier_weight": 0, "final_entropy_share": 0.04}
)
_LEDUC_MMD = _mmd(
    100_000_000,
    {"batch": 4096, "minibatch": 4096},
    {"magnet_weight": 0.3, "magnet_steps": 2_000_000},
)


_DEFAULTS = [
    # Steps in OpenSpiel cost next to nothing, so there it pays to play more and reuse less.
    Defaults(
        "openspiel:",
        {
            "training": {"copies": 512},
            "opponents": {"payoff_matches": 2000},
            "ppo": {
                "learning_rate": 4e-3,
                "minibatch": 512,
                "epochs": 1,
                "gae_lambda": 0.8,
                "entropy_weight": 0.08,
            },
        },
    ),
    # With so many copies, a longer wait makes decisions stale.
    Defaults("openspiel:", {"ppo": {"horizon": 4}}, is_newer=True),
    Defaults("openspiel:connect_four", {"training": {"copies": 1024}}),
    # A search spends on each position many times what PPO does, so a larger network pays.
    Defaults("openspiel:", {"network": {"hidden": [192, 192], "channels": [64]}}, ("alphazero",)),
    # These show raw counts, of stones and on tiles.
    Defaults("openspiel:mancala", {"network": {"normalise": True}}, ("alphazero",)),
    Defaults("openspiel:2048", {"network": {"normalise": True}}, ("alphazero",)),
    *(Defaults(f"openspiel:{game}", _BY_SCORE, is_newer=True) for game in _STAKES),
    *(Defaults(f"openspiel:{game}", _COOPERATION, is_newer=True) for game in COOPERATIVE),
    # Where cards are hidden, self-play settles only with small steps and much entropy, while a
    # response to frozen opponents needs large ones.
    Defaults(_KUHN, _poker([64], 5e-4, 0.1)),
    Defaults(_KUHN, {"ppo": {"learning_rate": 4e-3, "entropy_weight": 0.2}}, _PAST),
    Defaults(_KUHN, _psro(3000, entropy_weight=0.08), ("psro",)),
    Defaults(_KUHN, _KUHN_MMD, ("mmd",)),
    Defaults(_LEDUC, _poker([64, 64], 2e-3, 0.2)),
    Defaults(
        _LEDUC, {"ppo": {"learning_rate": 4e-3, "entropy_weight": 0.15, "minibatch": 256}}, _PAST
    ),
    Defaults(_LEDUC, _psro(1500, entropy_weight=0.15, minibatch=256, epochs=2), ("psro",)),
    Defaults(_LEDUC, _LEDUC_MMD, ("mmd",)),
]

LIBRARY = Library(
    title="OpenSpiel",
    adapter="selfplay_league.games.openspiel.adapter:open_adapter",
    distribution="open_spiel",
    install="pip install open_spiel",
    defaults=_DEFAULTS,
    bots=r"mcts-\d+",
)
