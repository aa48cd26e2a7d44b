"""Alembic migrations. They import none of our code, so they never change with it."""
