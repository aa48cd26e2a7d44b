"""The arena, and one adapter per game library."""
