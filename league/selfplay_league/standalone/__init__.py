"""A downloaded snapshot in its user's own loop, with no server."""
