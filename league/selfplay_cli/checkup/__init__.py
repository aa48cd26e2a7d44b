"""`selfplay checkup`: whether a node computes rightly, and how fast."""
