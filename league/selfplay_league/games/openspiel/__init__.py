"""OpenSpiel's sequential and simultaneous games, chance included."""
