"""One file for each kind of job: its state, what it asks of a worker, and what comes of that."""
