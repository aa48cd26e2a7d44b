"""Files of results: reading matches played elsewhere, and writing a league's own.

`reading` has the steps in order: bytes become text, text becomes a table, one of the `layouts`
makes matches of its rows, and those are put in rounds.
"""
