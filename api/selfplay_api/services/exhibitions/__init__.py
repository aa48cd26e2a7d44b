"""Unrated matches in which a person takes a seat."""
