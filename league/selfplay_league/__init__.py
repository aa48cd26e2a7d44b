"""The library: games, policies, training and ratings, usable with no server."""
