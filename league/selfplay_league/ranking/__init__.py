"""A leaderboard for a folder of checkpoints, with no server."""
