"""RLlib's connect-four self-play, for Ray's own environment. It prints one line of JSON.

The game's wrapper, the random player and the self-play callback are those of RLlib's example.
Unless told otherwise, it samples in the learner's own process,
which spares it the cost of Ray's actors.
"""

import argparse
import functools
import json
import random
import time
from pathlib import Path

import numpy as np
import pyspiel
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.open_spiel import OpenSpielEnv
from ray.rllib.examples.multi_agent.utils import SelfPlayCallback
from ray.rllib.examples.rl_modules.classes.random_rlm import RandomRLModule
from ray.tune.registry import register_env

GAME = "connect_four"


def seat(player, episode, **_):
    return ("main", "random")[(hash(episode.id_) + player) % 2]


def algorithm(given):
    register_env(GAME, lambda _: OpenSpielEnv(pyspiel.load_game(GAME)))
    modules = {"main": RLModuleSpec(), "random": RLModuleSpec(module_class=RandomRLModule)}
    config = PPOConfig().environment(GAME).debugging(seed=given.seed)
    if given.target:  # the callback costs time, and fails on a game that spans two batches
        config.callbacks(functools.partial(SelfPlayCallback, win_rate_threshold=0.95))
        config.env_runners(batch_mode="complete_episodes")
    copies = given.copies // max(1, given.runners)
    config.env_runners(num_env_runners=given.runners, num_envs_per_env_runner=copies)
    config.multi_agent(policies=set(modules), policy_mapping_fn=seat, policies_to_train=["main"])
    tuned = given.copies > 1
    config.training(use_kl_loss=not tuned)  # ours has no such term
    config.rl_module(
        model_config=DefaultModelConfig(fcnet_hiddens=[given.width] * 2),
        rl_module_spec=MultiRLModuleSpec(rl_module_specs=modules),
    )
    config.training(
        num_epochs=given.epochs,
        minibatch_size=given.minibatch,
        train_batch_size_per_learner=given.batch,
    )
    return config.build_algo()


@torch.inference_mode()
def win_rate(module, matches=1000):
    """Against random play, as ours is judged: sampled legal moves, half in each seat."""
    game, rng = pyspiel.load_game(GAME), random.Random(0)
    states = [game.new_initial_state() for _ in range(matches)]
    while running := [(n % 2, state) for n, state in enumerate(states) if not state.is_terminal()]:
        boards = np.array([state.observation_tensor(own) for own, state in running], np.float32)
        logits = module.forward_inference({"obs": torch.from_numpy(boards)})["action_dist_inputs"]
        for (own, state), chances in zip(running, logits.softmax(1).tolist(), strict=True):
            legal = state.legal_actions()
            weights = [chances[a] + 1e-30 for a in legal] if state.current_player() == own else None
            state.apply_action(rng.choices(legal, weights)[0])
    return sum(state.returns()[n % 2] > 0 for n, state in enumerate(states)) / matches


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("seed", "width", "epochs", "minibatch", "batch", "copies"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--target", type=float, help="Stop at this win rate.")
    parser.add_argument("--runners", type=int, default=0, help="Processes that only sample.")
    parser.add_argument("--threads", type=int, default=1, help="Of the learner's torch.")
    given = parser.parse_args()
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        raise SystemExit("Ray probes cloud addresses: run this with loopback as its only network")
    torch.set_num_threads(given.threads)
    ray.init(num_cpus=1 + given.runners, include_dashboard=False, object_store_memory=2**28)

    learner = algorithm(given)
    steps = seconds = best = judged_at = 0
    # Speed is taken when warm. The first batch of the example is as slow as the others.
    unmeasured = learner.train()["num_env_steps_sampled_lifetime"] if given.copies > 1 else 0
    clock_started = time.monotonic()
    while seconds < given.seconds and best < (given.target or 2):
        started = time.process_time()
        steps = learner.train()["num_env_steps_sampled_lifetime"] - unmeasured
        seconds += time.process_time() - started
        if given.target and seconds - judged_at > 10:
            best, judged_at = max(best, win_rate(learner.get_module("main"))), seconds
    clock_seconds = time.monotonic() - clock_started
    learner.stop()
    times = {"seconds": seconds, "clock_seconds": clock_seconds}
    print(json.dumps({"steps": int(steps), "win_rate": best, **times}))


if __name__ == "__main__":
    main()
