"""Submitted source as a policy, in a process that can reach nothing else."""
