"""Alembic's migrations of the app's database. They run when it is opened."""
