"""Run by Alembic, on the connection that `Database.open` gives it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="revalue_version")
context.run_migrations()
