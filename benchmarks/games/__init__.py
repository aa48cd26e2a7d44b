"""The default settings on twelve varied games, beside `random` and a reference."""
