"""Learners, their opponents and their curricula."""
