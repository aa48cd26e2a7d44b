"""Files of results: reading matches played elsewhere, and writing a league's own."""
