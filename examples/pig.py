"""A batched game of one's own, with two seats: the dice game Pig, in arrays.

In a turn, a seat rolls for as long as it dares, and then banks the sum. A 1 loses the turn's sum.
"""

import numpy as np
from gymnasium import spaces

from selfplay_league.plugins import BatchedGame, LaneRandom, Plugin

plugin = Plugin()

ROLL = 0
BANK = 1


@plugin.game
class Pig(BatchedGame):
    seats = ("first", "second")
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        points=spaces.Box(0, 2, (3,)),  # as shares of the goal: one's own, the other's, at stake
        action_mask=spaces.MultiBinary(2),
    )

    def __init__(self, num_envs, goal=50):
        self.goal = goal
        self.dice = LaneRandom(num_envs)
        self.mover = np.zeros(num_envs, int)
        self.banked = np.zeros((num_envs, 2), int)
        self.at_stake = np.zeros(num_envs, int)

    def reset(self, lanes, seeds):
        self.dice.seed(lanes, seeds)
        self.mover[lanes] = 0
        self.banked[lanes] = 0
        self.at_stake[lanes] = 0

    def acting(self, lanes):
        return self.mover[lanes, None] == [0, 1]

    def observe(self, lanes, seats):
        at_stake = self.at_stake[lanes]
        points = np.stack([self.banked[lanes, seats], self.banked[lanes, 1 - seats], at_stake], 1)
        mask = np.ones((len(lanes), 2), bool)
        mask[:, BANK] = at_stake > 0
        return {"points": points / self.goal, "action_mask": mask}

    def step(self, lanes, actions):
        rows = np.arange(len(lanes))
        movers = self.mover[lanes]
        rolls = actions[rows, movers] == ROLL
        die = 1 + (6 * self.dice.uniform(lanes)[:, 0]).astype(int)
        goes_on = rolls & (die > 1)
        self.banked[lanes, movers] += np.where(rolls, 0, self.at_stake[lanes])
        self.at_stake[lanes] = np.where(goes_on, self.at_stake[lanes] + die, 0)
        self.mover[lanes] = np.where(goes_on, movers, 1 - movers)

        won = self.banked[lanes, movers] + self.at_stake[lanes] >= self.goal
        rewards = np.zeros((len(lanes), 2))
        rewards[won] = -1
        rewards[won, movers[won]] = 1
        return rewards, won, np.zeros(len(lanes), bool)

    def get_action_meanings(self):
        return ["roll", "bank"]

    def render(self, lane):
        first, second = self.banked[lane]
        return f"first {first}, second {second}, at stake {self.at_stake[lane]}"
