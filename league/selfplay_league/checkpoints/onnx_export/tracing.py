"""From a torch network to an ONNX graph with an export's inputs and outputs."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence

import onnx
import torch
from torch import Tensor, nn

from selfplay_league.core.spec import Actions
from selfplay_league.networks.distribution import range_scales
from selfplay_league.networks.foreign import exported
from selfplay_league.networks.network import Network, NetworkOutput

OPSET = 17

Tensors = Mapping[str, Tensor]


def traced_network(network: Network, example: Tensors, names: Sequence[str]) -> onnx.ModelProto:
    def compute(given: Tensors) -> Tensors:
        legal, memory = legal_and_memory(given)
        if network.masks:
            legal = network.masks.traceable(given, legal)
        output = network.traceable(given, legal, memory)
        return named_outputs(network.architecture.actions, output)

    return traced(network, compute, example, names)


def legal_and_memory(given: Tensors) -> tuple[Tensor, Tensor]:
    """A network takes both, but a model has no input that would be empty."""
    empty = torch.zeros(next(iter(given.values())).shape[0], 0)
    return given.get(exported.LEGAL, empty.bool()), given.get(exported.MEMORY, empty)


def named_outputs(actions: Actions, output: NetworkOutput) -> dict[str, Tensor]:
    """All that the network has to give. An export takes those of them that mean something."""
    distribution = output.distribution
    named = {exported.VALUE: output.values, exported.NEXT_MEMORY: output.memory}
    columns = []
    if actions.choices:
        named[exported.PROBABILITIES] = distribution.log_probs.exp()
        heads = torch.split(distribution.log_probs, list(actions.choices), dim=1)
        columns = [head.argmax(dim=1, keepdim=True) for head in heads]
    if actions.ranges:
        centre, radius = range_scales(actions, distribution.mean)
        mean = centre + radius * distribution.mean
        named[exported.MEAN] = mean
        named[exported.STD] = (radius * distribution.log_std.exp()).expand_as(mean)
        lowest = torch.tensor([-torch.inf if low is None else low for low, _ in actions.ranges])
        highest = torch.tensor([torch.inf if high is None else high for _, high in actions.ranges])
        columns = [*(column.float() for column in columns), mean.maximum(lowest).minimum(highest)]
    action = torch.cat(columns, dim=1)
    named[exported.ACTION] = action[:, 0] if actions.is_one_choice else action
    return named


def traced(
    network: Network, compute: Callable[[Tensors], Tensors], example: Tensors, names: Sequence[str]
) -> onnx.ModelProto:
    """The outputs `names` of `compute`, which uses the network's weights, for any batch size."""
    module = _Computation(network, compute, list(example), names).eval()
    arguments = tuple(example.values())
    file = io.BytesIO()
    # The tracer warns of every shape that it takes as fixed. The model is checked afterwards.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        module(*arguments)  # so that no constant is first made, and cached, inside the trace
        torch.onnx.export(
            module,
            arguments,
            file,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(names),
            dynamic_axes={name: {0: "batch"} for name in (*example, *names)},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_model_from_string(file.getvalue())


class _Computation(nn.Module):
    """torch exports a module, whose inputs and outputs go by their places."""

    def __init__(
        self,
        network: Network,
        compute: Callable[[Tensors], Tensors],
        inputs: Sequence[str],
        outputs: Sequence[str],
    ) -> None:
        super().__init__()
        self.network = network
        self._compute = compute
        self._inputs = inputs
        self._outputs = outputs

    def forward(self, *given: Tensor) -> tuple[Tensor, ...]:
        found = self._compute(dict(zip(self._inputs, given, strict=True)))
        return tuple(found[name] for name in self._outputs)
