"""Run by Alembic, inside the locked transaction that psi_core.store.database opens."""

from alembic import context

from psi_core.store.upgrade import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
