"""The built-in algorithms, a module each. A module's name is its `training.algorithm`."""
