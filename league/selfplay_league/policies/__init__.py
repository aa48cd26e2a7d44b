"""Whatever acts in a seat: a network, a bot, or confined source."""
