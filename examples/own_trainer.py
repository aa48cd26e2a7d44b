"""Stable-Baselines3 trains, and the league supplies its opponents and rates its snapshots."""

import sys

from stable_baselines3 import PPO

from selfplay_league.sparring import Sparring

league, steps, snapshots = sys.argv[1], *map(int, sys.argv[2:])

sparring = Sparring(league, "sb3")
with sparring.client, sparring.environment() as env:
    model = PPO("MultiInputPolicy" if "," in env.leaves else "MlpPolicy", env, n_steps=256)
    for _ in range(snapshots):
        model.learn(steps // snapshots, reset_num_timesteps=False)
        print("Published", sparring.publish(model, observation=env.leaves).name)
