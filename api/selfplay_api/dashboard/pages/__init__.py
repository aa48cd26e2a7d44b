"""A module for each page, with a template of the same name."""
