"""Matches, and the ratings that follow from them."""
