"""The words that every layer shares: specs, turns, settings, architectures, errors and names."""
