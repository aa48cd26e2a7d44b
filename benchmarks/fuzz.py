"""Feed the readers of uploads damaged files. Anything but a checkpoint or a refusal is a finding.

python -m benchmarks.fuzz --seconds 600
"""

import io
import json
import pickle
import pickletools
import random
import resource
import time
import traceback
import zipfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import click
import gymnasium
import numpy as np
import onnx
import safetensors.torch
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from selfplay_league.checkpoints.checkpoint import write_state_dict
from selfplay_league.checkpoints.uploads.conversion import Upload, examine_uncapped
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.networks.foreign.runtime import parts_of
from tests.support import theirs
from tests.support.networks import edited, new_learner

ODD = [
    None,
    True,
    -1,
    0,
    1,
    3,
    2**31,
    2**70,
    float("nan"),
    "",
    "a.weight",
    "actions",
    [],
    {},
    [[1]],
]
ODD_TENSORS = [
    torch.ones(()),
    torch.ones(0),
    torch.ones(8, 0),
    torch.ones(1, 1),
    torch.ones(2, 8, 1),
]
ODD_TENSORS += [torch.ones(8).bool(), torch.ones(8).cfloat(), np.ones(8), np.array(["a"])]


@dataclass(frozen=True)
class Sample:
    upload: Upload
    game: str = theirs.CARTPOLE
    value: object = None  # what was saved, where that can be changed and saved again


def samples():
    agent, ours = theirs.ppo_agent(), new_learner(theirs.named_game(theirs.PENDULUM), hidden=(4,))
    state, arrays = agent.state_dict(), io.BytesIO()
    np.savez(arrays, **state)
    graph = theirs.exported(agent.actor, torch.ones(1, 4))
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("Pendulum-v1")]))
    small = {"policy_kwargs": {"net_arch": [4]}, "seed": 0}
    ppo, dqn = PPO("MlpPolicy", env, **small), DQN("MlpPolicy", "CartPole-v1", 1e-3, 1, **small)
    statistics = {"mean": np.zeros(4), "var": np.ones(4), "clip": 5.0}
    nested = {"model": dict(state), "obs_rms": statistics, "config": {"activation": "tanh"}}
    running = {"running_mean": torch.zeros(4), "running_var": torch.ones(4)}
    beside = {"net": dict(state), "target": dict(state), "running_mean_std": running, "log": [0.5]}
    drawing = onnx.load_from_string(graph)
    drawing.graph.node.append(onnx.helper.make_node("Multinomial", ["output"], ["drawn"]))
    drawing.graph.output.add(name="drawn")
    files = [
        theirs.saved(agent),
        theirs.saved(state, _use_new_zipfile_serialization=False),
        pickle.dumps(nested, 5),
        safetensors.torch.save(state),
        arrays.getvalue(),
        graph,
        _zipped(dqn),
        theirs.converted(graph).checkpoint,
        theirs.converted(theirs.saved(nested)).checkpoint,
    ]
    values = [
        (theirs.CARTPOLE, nested),
        (theirs.CARTPOLE, beside),
        (theirs.CARTPOLE, dict(state) | {f"obs_rms.{name}": running[name] for name in running}),
        (theirs.CARTPOLE, dict(theirs.mlp(4, 2).state_dict())),
        (theirs.PENDULUM, dict(ppo.policy.state_dict())),
        (theirs.PENDULUM, dict(ours.network.state_dict())),
    ]
    return [
        *(Sample(Upload(data)) for data in files),
        *(Sample(Upload(theirs.saved(value)), game, value) for game, value in values),
        Sample(Upload(drawing.SerializeToString(), UploadOptions(onnx_output="output"))),
        Sample(Upload(_zipped(ppo), normaliser=pickle.dumps(env)), theirs.PENDULUM),
        Sample(Upload(graph, normaliser=json.dumps(statistics, default=list).encode())),
        Sample(Upload(write_state_dict(ours.network, theirs.PENDULUM)), theirs.PENDULUM),
    ]


def _zipped(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def try_seed(samples, seed):
    """Whether the mutated file was admitted."""
    rng = random.Random(seed)
    sample = rng.choice(samples)
    upload = sample.upload
    if upload.normaliser and rng.random() < 0.5:
        upload = replace(upload, normaliser=mutated(upload.normaliser, rng))
    elif sample.value and rng.random() < 0.8:
        upload = replace(upload, data=theirs.saved(changed(sample.value, rng, ODD + ODD_TENSORS)))
    else:
        upload = replace(upload, data=mutated(upload.data, rng))
    game = theirs.named_game(sample.game).spec
    return not examine_uncapped(upload, game, game.role()).refusal


def mutated(data, rng):
    """Mostly inside the structure, since a checksum or a parser stops most damage to the bytes."""
    if rng.random() < 0.75:
        if data.startswith(b"PK"):
            return _in_zip(data, rng)
        if data.startswith(b"\x80") and data[8:9] != b"{":
            return _in_pickle(data, rng)
        if data.startswith(b"{"):
            return json.dumps(changed(json.loads(data), rng, ODD)).encode()
        if b'"selfplay"' in data:
            return edited(data, lambda _, manifest: manifest.update(changed(manifest, rng, ODD)))
        if data.startswith(b"\x08") and data[8:9] != b"{":
            return _in_onnx(data, rng)
    damaged = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(damaged) + 1)
        size = rng.choice([1, 1, 1, 2, 4, 8])
        new = rng.choice([rng.randbytes(size), b"\xff" * size, bytes(size), b"", b"9" * size])
        damaged[at : at + size] = new
    return bytes(damaged)


def changed(value, rng, odd):
    """A copy of a dict or a list, with one thing somewhere in it replaced, renamed or gone."""
    parts = dict(enumerate(value)) if isinstance(value, list) else dict(value)
    key, chance = rng.choice(list(parts)), rng.random()
    if isinstance(parts[key], dict | list) and parts[key] and chance < 0.8:
        parts[key] = changed(parts[key], rng, odd)
    elif (chance := rng.random()) < 0.6:
        parts[key] = rng.choice(odd + list(parts.values()))
    elif chance < 0.8:
        parts[f"{key}".replace(rng.choice("024._"), rng.choice(["1", "6", ".", ""]))] = parts[key]
    else:
        del parts[key]
    return list(parts.values()) if isinstance(value, list) else parts


def _in_zip(data, rng):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        names = old.namelist()
        read = [name for name in names if name.endswith(("data.pkl", "data", "policy.pth"))]
        chosen = rng.choice(read if read and rng.random() < 0.9 else names)
        for name in names:
            new.writestr(name, mutated(old.read(name), rng) if name == chosen else old.read(name))
    return file.getvalue()


@cache
def _opcodes(data):
    stream, spans = io.BytesIO(data), []
    for _ in range(1 if data.endswith(b".") else 5):  # the legacy form begins with five pickles
        spans += [(at, stream.tell()) for _, _, at in pickletools.genops(stream)]
    return spans


def _in_pickle(data, rng):
    (start, end), (other, its_end) = rng.choices(_opcodes(data), k=2)
    odd = pickle.dumps(rng.choice(ODD), 2)[2:-1]
    # The last two keep the stack in order, and so get past the machine to what reads its result.
    new = rng.choice([b"", data[other:its_end], odd, data[start:end] + b"0" + odd])
    return data[:start] + new + data[end:]


def _in_onnx(data, rng):
    model = onnx.load_from_string(data)
    part = rng.choice([part for part in parts_of(model) if part.ListFields()])
    field, value = rng.choice(part.ListFields())
    if isinstance(value, int):
        setattr(part, field.name, rng.choice([0, 1, 2, 7, 9, 10]))
    elif isinstance(value, str):
        setattr(part, field.name, rng.choice(["", "obs", "output", "mask", "Shape", "NonZero"]))
    else:
        part.ClearField(field.name)
    return model.SerializeToString()


@click.command(help=__doc__)
@click.option("--seconds", default=600)
@click.option("--first-seed", default=0)
def main(seconds, first_seed):
    files, findings, admitted, slowest = samples(), Counter(), 0, 0.0
    seed, end = first_seed, time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        try:
            admitted += try_seed(files, seed)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename]
            place = ([f for f in place if "selfplay_league" in f.filename] or place)[-1]
            finding = f"{type(error).__name__} at {place.filename}:{place.lineno}"
            findings[finding] += 1
            if findings[finding] == 1:
                print(f"seed {seed}: {finding}: {error!s:.200}", flush=True)
        seed, slowest = seed + 1, max(slowest, time.monotonic() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(
        f"{seed - first_seed:,} files, {admitted:,} admitted, {len(findings)} kinds of finding; "
        f"the slowest took {slowest:.2f} s, and the process peaked at {peak} MiB"
    )
    raise SystemExit(bool(findings))


if __name__ == "__main__":
    main()
