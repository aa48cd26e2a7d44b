"""Networks and bots: everything that can act in a seat."""
