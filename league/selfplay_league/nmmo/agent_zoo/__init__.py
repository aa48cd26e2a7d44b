"""Policies written for pufferlib 0.7, as in the `agent_zoo` of the baselines and of Meta MMO."""
