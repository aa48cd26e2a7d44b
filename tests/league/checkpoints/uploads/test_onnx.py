from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from torch import nn

from selfplay_league.checkpoints.checkpoint import read_trainable
from selfplay_league.core.errors import BadInput
from selfplay_league.networks.foreign import runtime
from tests.support.networks import edited
from tests.support.theirs import (
    CARTPOLE,
    PENDULUM,
    Agent,
    close,
    converted,
    exported,
    game_of,
    judged,
    mlp,
    nature,
    noted,
    observations,
    ppo_agent,
    probabilities,
)

ACTOR, BATCH = ppo_agent().actor, observations(4)
MIDDLE = np.full((6, 1), 0.5)


class Function(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, *inputs):
        return self.function(*inputs)


def after_actor(function, **options):
    return exported(Function(lambda x: function(ACTOR(x)), ACTOR), BATCH[:1], **options)


def written(body, inputs="float[N,4] x", domains=""):
    header = f'<ir_version: 8, opset_import: ["" : 17{domains}]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[N,2] y) {{ {body} }}")


@pytest.mark.parametrize(
    ("example", "any_batch"),
    [(BATCH, True), (BATCH[:1], False), (BATCH[:4], False), (BATCH[0], False)],
)
def test_logits_are_played_whatever_batch_was_exported(example, any_batch):
    found = converted(exported(ACTOR, example, any_batch=any_batch))
    close(probabilities(found, BATCH), ACTOR(BATCH).softmax(1))
    assert noted(found, "batch size is fixed") != any_batch
    assert noted(found, "taken for logits")


@pytest.mark.parametrize(
    "function", [lambda y: y.reshape(1, 2), lambda y: y + y.flip(0)[:, :1] * y]
)
def test_a_graph_that_mixes_its_rows_is_run_a_row_at_a_time(function):
    found = converted(after_actor(function))
    close(
        probabilities(found, BATCH), torch.cat([function(ACTOR(x[None])) for x in BATCH]).softmax(1)
    )
    assert noted(found, "a row at a time")


def test_probabilities_actions_and_q_values_are_told_apart():
    close(
        probabilities(converted(after_actor(lambda y: y.softmax(1))), BATCH),
        ACTOR(BATCH).softmax(1),
    )
    for found in (
        converted(after_actor(lambda y: y.argmax(1))),
        converted(after_actor(lambda y: y, outputs=("q_values",))),
        converted(after_actor(lambda y: y), meaning="q_values"),
    ):
        best = torch.eye(2)[ACTOR(BATCH).argmax(1)]
        close(probabilities(found, BATCH), best)
        close(probabilities(found, BATCH, best == 0), 1 - best)


def test_two_outputs_that_fit_need_one_named():
    data = after_actor(lambda y: (y, -y, y.sum(1)), outputs=("a", "b", "value"))
    with pytest.raises(BadInput, match="a, b each fit; set `onnx_output`"):
        converted(data)
    close(probabilities(converted(data, onnx_output="b"), BATCH), (-ACTOR(BATCH)).softmax(1))


def test_stable_baselines3s_recipe_plays_its_deterministic_actions():
    model, batch = PPO("MlpPolicy", "Pendulum-v1", seed=0), observations(3)
    policy = Function(lambda x: model.policy(x, deterministic=True), model.policy)
    data = exported(policy, batch[:1], any_batch=False, outputs=("actions", "values", "log_prob"))
    ours = judged(converted(data, PENDULUM), batch).distribution.sample(MIDDLE / 9)
    close(ours, torch.tensor(model.predict(batch.numpy(), deterministic=True)[0]))


def test_a_mean_and_a_log_std_are_on_rllibs_scale_unless_told():
    network, batch = mlp(3, 8, 2), observations(3)
    mean, log_std = network(batch).chunk(2, 1)
    expected = torch.distributions.Normal(mean, log_std.exp()).icdf(torch.tensor(0.25))
    for action_range, half in ((None, 2), ("game", 1)):
        found = converted(exported(network, batch), PENDULUM, action_range=action_range)
        close(judged(found, batch).distribution.sample(MIDDLE / 2), half * expected)


def test_inputs_are_matched_by_name_and_a_mask_is_given():
    sees = spaces.Dict(place=spaces.Box(-9, 9, (4,)), card=spaces.Discrete(2))
    cards, legal = torch.tensor([0, 1, 1, 0, 1, 0]), observations(2) < 1

    def policy(card, mask, place):
        return ACTOR(place) + card + mask.sum(1, keepdim=True) * card

    given = (torch.eye(2)[cards], legal.float(), BATCH)
    data = exported(Function(policy, ACTOR), *given, inputs=("card", "action_mask", "place"))
    found = converted(data, game_of(sees, spaces.Discrete(2)))
    ours = probabilities(found, {"observation/card": cards, "observation/place": BATCH}, legal)
    close(ours, policy(*given).masked_fill(~legal, -1e9).softmax(1))


def test_an_input_for_a_memory_that_is_not_there_is_given_zeros():
    policy = Function(lambda x, state: (ACTOR(x), state + 0), ACTOR)
    names = {"inputs": ("obs", "state_ins"), "outputs": ("output", "state_outs")}
    found = converted(exported(policy, BATCH, torch.ones(1).double(), **names))
    close(probabilities(found, BATCH), ACTOR(BATCH).softmax(1))


def test_an_image_is_turned_and_scaled_as_asked():
    network = nature(3, 8).append(nn.Linear(8, 2))
    frames = (observations(36, 40, 3) * 99).abs().clamp(max=255).byte()
    shown = frames.permute(0, 3, 1, 2) / 255
    game = game_of(spaces.Box(0, 255, (36, 40, 3), np.uint8), spaces.Discrete(2))
    data = exported(network, shown)
    close(probabilities(converted(data, game, pixels="unit"), frames), network(shown).softmax(1))
    assert noted(converted(data, game), "from 0 to 255; set `pixels`")


def test_a_normaliser_goes_in_front():
    found = converted(exported(ACTOR, BATCH), CARTPOLE, b'{"mean": [1,2,3,4], "std": [2,2,2,2]}')
    close(probabilities(found, BATCH), ACTOR((BATCH - torch.arange(1, 5)) / 2).softmax(1))


def test_the_exporters_remarks_do_not_change_the_checkpoint():
    data = exported(ACTOR, BATCH)
    model = onnx.load_from_string(data)
    model.producer_version, model.graph.node[0].doc_string = "1", "/home/me/train.py"
    checkpoint = converted(data).checkpoint
    assert converted(model.SerializeToString()).checkpoint == checkpoint
    assert converted(checkpoint).checkpoint == checkpoint
    with pytest.raises(BadInput, match="ONNX graph, which can only be played"):
        read_trainable(checkpoint)


def test_a_random_operator_that_the_chosen_output_does_not_use_is_cut_away():
    data = (Path(__file__).parent / "files/sampled_and_best.onnx").read_bytes()
    best = "deterministic_discrete_actions"
    for output in (None, "discrete_actions"):
        with pytest.raises(BadInput, match=f"draws random numbers.*`onnx_output`.*: {best}$"):
            converted(data, onnx_output=output)
    network = Agent(net=mlp(4, 8, 2, activation=nn.ReLU))
    stored = onnx.load_from_string(data).graph.initializer
    network.load_state_dict(
        {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}
    )
    batch = 9 * torch.cat([BATCH, -BATCH])
    expected = network.net(batch).argmax(1)
    assert set(expected.tolist()) == {0, 1}
    close(probabilities(converted(data, onnx_output=best), batch), torch.eye(2)[expected])


def test_ml_agents_mask_is_kept_and_its_constants_are_not_offered():
    def policy(observation, mask):
        logits = ACTOR(observation) - 1e8 * (1 - mask)
        drawn = torch.multinomial(logits.softmax(1), 1)
        return torch.tensor([3.0]), drawn, logits.argmax(1, keepdim=True)

    names = {"inputs": ("obs_0", "action_masks"), "outputs": ("version_number", "drawn", "best")}
    data = exported(Function(policy, ACTOR), BATCH, torch.ones(6, 2), **names)
    with pytest.raises(BadInput, match=r"does without: best$"):
        converted(data)
    best = torch.eye(2)[ACTOR(BATCH).argmax(1)]
    found = converted(data, onnx_output="best")
    close(probabilities(found, BATCH), best)
    close(probabilities(found, BATCH, best == 0), 1 - best)


def test_a_branch_cannot_hide_a_random_operator_from_the_cut():
    model = written(
        "noise = RandomNormalLike(x)  yes = Constant<value = bool {1}>()"
        "y = If(yes) <then_branch = a () => (float[N,4] p) { p = Add(x, noise) },"
        "else_branch = b () => (float[N,4] q) { q = Identity(x) }>"
    )
    with pytest.raises(BadInput, match="draws random numbers"):
        converted(model.SerializeToString(), onnx_output="y")


@pytest.mark.parametrize("is_metadata", [True, False])
def test_statistics_that_the_graph_does_not_apply_are_named(is_metadata):
    model = onnx.load_from_string(exported(ACTOR, BATCH))
    for name, values in (("obs_mean", [1.0, 2.0, 3.0, 4.0]), ("obs_std", [2.0] * 4)):
        if is_metadata:
            model.metadata_props.add(key=name, value=",".join(map(str, values)))
        else:
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    data = model.SerializeToString()
    with pytest.raises(BadInput, match=r"obs_mean \[4\], obs_std \[4\].*`normaliser`"):
        converted(data)
    close(probabilities(converted(data, normaliser="none"), BATCH), ACTOR(BATCH).softmax(1))
    expected = ACTOR((BATCH - torch.arange(1, 5)) / 2).softmax(1)
    close(probabilities(converted(data, CARTPOLE, data), BATCH), expected)


def with_external_data():
    model = written("c = Constant<value = float[1] {1}>() y = Add(x, c)")
    tensor = model.graph.node[0].attribute[0].t
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return model


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (with_external_data(), "in another file"),
        (written("y = mine.Magic(x)", domains=', "mine" : 1'), "custom operator mine::Magic"),
        (written("y = RandomNormalLike(x)"), "draws random numbers"),
        (written("y = Loop(x)"), "Loop, whose running time has no bound"),
        (written("y = Add(x, h0)", "float[N,4] x, float[1,4] h0"), r"takes a memory \(h0"),
        (written("y = Relu(x)", "float[N,2] x"), r"takes x \[any, 2\], but .* observation \[4\]"),
        (written("y = Relu(x)"), r"gives y \[4\], but .* among \[2\]"),
        (written("y = Relu(z)"), "cannot be loaded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_we_will_not_run_is_named(model, cause):
    with pytest.raises(BadInput, match=cause):
        converted(model.SerializeToString())


def test_our_own_format_is_no_way_round_those_rules():
    def smuggle(tensors, manifest):
        tensors["graph"] = torch.tensor(list(with_external_data().SerializeToString())).byte()
        manifest["architecture"]["foreign"]["size"] = len(tensors["graph"])

    with pytest.raises(BadInput, match="in another file"):
        converted(edited(converted(exported(ACTOR, BATCH)).checkpoint, smuggle))


# An observation whose largest number is n makes it fill n by n numbers, and multiply them.
GREEDY = """
    one = Constant<value = int64[2] {1, 1}>()
    most = ReduceMax<keepdims = 0>(x)  whole = Cast<to = 7>(most)  n = Max(whole, one)
    square = Expand(most, n)  a = MatMul(square, square)  b = MatMul(a, a)  c = MatMul(b, b)
    total = ReduceMin<keepdims = 0>(c)  y = Expand(total, two)
"""


def test_memory_and_time_are_capped_in_play_too(monkeypatch):
    model = written("two = Constant<value = int64[2] {1, 2}>()" + GREEDY, "float[1,4] x")
    found = converted(model.SerializeToString())
    with pytest.raises(BadInput, match=r"cannot be run.*(?i:memory)"):
        judged(found, torch.full((1, 4), 40_000.0))
    monkeypatch.setattr(runtime, "_SECONDS", 0)
    with pytest.raises(BadInput, match="more than 0 seconds"):
        judged(found, torch.full((500, 4), 300.0))
