"""Waterworld, which left PettingZoo after 1.25 and so needs an environment of its own."""

from pettingzoo.sisl import waterworld_v4

from selfplay_league.plugins import Plugin

plugin = Plugin()


@plugin.game
def waterworld(**options):
    return waterworld_v4.parallel_env(**options)
