"""Postgres: the embedded server, the pool, migrations and all SQL."""
