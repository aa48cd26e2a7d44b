"""Pgx's games, which JAX compiles and steps in batches, on a CPU or a GPU."""
