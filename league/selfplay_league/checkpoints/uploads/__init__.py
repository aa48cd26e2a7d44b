"""From the file that someone has to one of our checkpoints. `conversion` is the way in."""
