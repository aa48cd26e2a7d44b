"""What entrants send in."""
