"""Neural MMO's tasks as data: their files, vectors and results. Nothing here loads the game."""
