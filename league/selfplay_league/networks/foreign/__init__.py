"""Networks that other libraries made, computing what they compute there."""
