"""Anyone's stack of linear layers, with or without a critic."""

import re
from itertools import pairwise

from selfplay_league.checkpoints.uploads.layout import Layout
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.weights import Weights

_ACTOR = re.compile(r"actor|policy|action|logits|(^|[._])(pi|mu|mean)([._]|$)")
_CRITIC = re.compile(r"critic|value|(^|[._])(v|vf)([._]|$)")
_LOG_STD = re.compile(r"(.*[._])?log_?std")


def recognise(weights: Weights, notes: list[str]) -> Layout | None:
    """Only if the names and the shapes agree on one way through the layers."""
    tensors = weights.tensors
    noise = [name for name in tensors if _LOG_STD.fullmatch(name)]
    layers = [name[: -len("weight")] for name in tensors if re.search(r"(^|\.)weight$", name)]
    layers.sort(key=_natural_order)
    known = {layer + part for layer in layers for part in ("weight", "bias")} | set(noise[:1])
    shapes = {layer: tensors[f"{layer}weight"].shape for layer in layers}
    if tensors.keys() - known or not layers or any(len(each) != 2 for each in shapes.values()):
        return None

    critic = [layer for layer in layers if _CRITIC.search(layer)]
    actor = [layer for layer in layers if _ACTOR.search(layer) and layer not in critic]
    shared = [layer for layer in layers if layer not in critic + actor]
    if not actor:
        if critic:  # perhaps a duelling network, whose two streams are added
            return None
        actor = shared
        shared = []
    elif not critic:
        actor = shared + actor
        shared = []
    for chain in (shared + actor, shared + critic):
        if any(shapes[first][0] != shapes[second][1] for first, second in pairwise(chain)):
            return None
    order = listed((layer.removesuffix(".") or "weight" for layer in shared + actor), 10)
    notes.append(f"we took its layers to follow one another, and do no more: {order}")
    return Layout(
        "a plain MLP", actor, critic, shared, log_std=next(iter(noise), None), meaning=None
    )


def _natural_order(name: str) -> tuple[int, list[str]]:
    """`fc2` before `fc10`, and by their words, inputs first and outputs last."""
    rank = 0
    if re.search(r"out|head|final|last", name):
        rank += 1
    if re.search(r"input|first", name):
        rank -= 1
    return rank, [part.zfill(20) for part in re.split(r"(\d+)", name)]
