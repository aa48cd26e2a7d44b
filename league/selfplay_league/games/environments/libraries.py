"""The entries of the game libraries whose games come as environments."""

from selfplay_league.core.library import Defaults, Library, Unpinned

GYMNASIUM = Library(
    title="Gymnasium",
    adapter="selfplay_league.games.environments.gymnasium:open_adapter",
    distribution="gymnasium",
    install="pip install gymnasium",
    newer_options=("vectorization_mode",),
)

PETTINGZOO = Library(
    title="PettingZoo",
    adapter="selfplay_league.games.environments.pettingzoo:open_adapter",
    distribution="pettingzoo",
    install="pip install pettingzoo",
    defaults=[
        Defaults(f"pettingzoo:classic/{game}", {"rating": {"measure": "score"}}, is_newer=True)
        for game in ("leduc_holdem", "texas_holdem", "gin_rummy")
    ],
)

MPE2 = Library(
    title="MPE2",
    adapter=PETTINGZOO.adapter,
    distribution="mpe2",
    install="pip install mpe2",
    # Its matches are 25 steps long, and pay in every one.
    defaults=[Defaults("pettingzoo:mpe2/", {"ppo": {"gamma": 0.9}}, is_newer=True)],
)

PUFFERLIB_UNPINNED = Unpinned(
    packages=("pufferlib==1.0.1",),
    needs=("cython", "gym", "psutil", "setuptools", "wheel"),
)

PUFFERLIB = Library(
    title="pufferlib",
    adapter="selfplay_league.games.environments.pufferlib:open_adapter",
    distribution="pufferlib",
    install="selfplay install pufferlib",
    unpinned=PUFFERLIB_UNPINNED,
)

PLUGIN = Library(
    title="a plugin",
    adapter="selfplay_league.games.environments.plugin:open_adapter",
    distribution="selfplay-league",
    install="pip install .",
)
