"""What every route shares: who may call, how much they may send, how errors read."""
