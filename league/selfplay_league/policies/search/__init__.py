"""Gumbel search (Danihelka and others, 2022, "Policy improvement by planning with Gumbel")."""
