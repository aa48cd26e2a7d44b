"""Handlers of a few lines, one transaction each."""
