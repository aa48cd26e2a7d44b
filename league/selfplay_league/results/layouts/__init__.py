"""The three ways in which a table lists matches, each with the columns that it cannot pass over."""
