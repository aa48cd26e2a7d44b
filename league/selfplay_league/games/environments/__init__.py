"""Games that come as Python objects with `reset` and `step`, one match at a time."""
