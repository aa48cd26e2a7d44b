"""torch modules, and the distributions over actions that they give."""
