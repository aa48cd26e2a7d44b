"""Pages for people. They show what the API would, to whom it would."""
