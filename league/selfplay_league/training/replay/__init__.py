"""The positions that a searching learner has met, and what it is to learn from each."""
