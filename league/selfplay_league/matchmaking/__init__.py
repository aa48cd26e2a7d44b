"""Pure functions that decide who plays whom."""
