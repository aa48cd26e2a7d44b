"""A scripted bot, reward shaping and a learning algorithm of one's own, for CartPole."""

from selfplay_league.plugins import Plugin

plugin = Plugin()


@plugin.bot()
def balancer(observation, legal, rng):
    """Push the cart to where the pole is heading."""
    _, _, angle, spin = observation
    return int(angle + 0.5 * spin > 0)


@plugin.reward
def stay_central(step):
    return step.reward - 0.2 * abs(step.observation[0])


@plugin.algorithm
def actor_critic(network, optimiser, batch, settings, generator):
    """One pass of plain policy gradient, with no clipping."""
    for now in batch.minibatches(network, settings.minibatch, generator):
        policy_loss = -(now.distribution.log_prob(now.actions) * now.advantages).mean()
        value_loss = (now.values - now.returns).square().mean()
        optimiser.zero_grad()
        (policy_loss + settings.value_weight * value_loss).backward()
        optimiser.step()
    return {"critic_error": value_loss.item()}
