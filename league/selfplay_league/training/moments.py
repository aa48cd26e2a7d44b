"""An optimiser's moments, as tensors named like `optimiser/actor.weight/exp_avg`."""

from torch import Tensor
from torch.optim import Optimizer

from selfplay_league.networks.network import Network
from selfplay_league.training.algorithm import AlgorithmState


def moments_of(optimiser: Optimizer, network: Network) -> dict[str, Tensor]:
    return {
        f"optimiser/{name}/{moment}": tensor
        for name, parameter in network.named_parameters()
        for moment, tensor in optimiser.state.get(parameter, {}).items()
    }


def load_moments(optimiser: Optimizer, network: Network, state: AlgorithmState) -> None:
    for name, parameter in network.named_parameters():
        for moment, tensor in state.under(f"optimiser/{name}/").items():
            optimiser.state[parameter][moment] = tensor.to(parameter.device, copy=True)
