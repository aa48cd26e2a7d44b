"""Pure functions from results to ratings."""
