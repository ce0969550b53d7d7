"""Reading all of a user's text in every table. The tables come from the catalogue, so none can be forgotten."""

from collections.abc import Iterator

from psycopg import sql
from psycopg.rows import tuple_row

from gieok.memory.store.transaction import Transaction

_TABLES = """
    SELECT table_schema, table_name, array_agg(column_name::text) AS names, array_agg(udt_name::text) AS types
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_type = 'BASE TABLE' AND table_schema = ANY(%(schemas)s)
    GROUP BY table_schema, table_name ORDER BY table_schema, table_name
"""
_TEXTUAL = frozenset({"text", "varchar", "_text", "json", "jsonb"})
_WHOSE = {
    "user_id": "user_id = %(user)s",
    "thread_id": "thread_id IN (SELECT thread_id FROM threads WHERE user_id = %(user)s)",
}


def texts(tx: Transaction, schemas: list[str]) -> Iterator[tuple[str, Iterator[str]]]:
    """Each table's name, with the text of each of the user's rows in it."""
    for table in tx.rows(_TABLES, schemas=schemas):
        columns = dict(zip(table["names"], table["types"], strict=True))
        if whose := next((condition for column, condition in _WHOSE.items() if column in columns), None):
            yield (
                table["table_name"],
                _rows(tx, sql.Identifier(table["table_schema"], table["table_name"]), columns, whose),
            )


def _rows(tx: Transaction, table: sql.Identifier, columns: dict[str, str], whose: str) -> Iterator[str]:
    values = [
        sql.SQL("{}" if kind == "bytea" else "{}::text").format(sql.Identifier(name))
        for name, kind in columns.items()
        if name != "user_id" and (kind in _TEXTUAL or kind == "bytea")
    ]
    query = sql.SQL("SELECT {} FROM {} WHERE {}").format(sql.SQL(", ").join(values), table, sql.SQL(whose))
    with tx.cursor.connection.cursor("scan", row_factory=tuple_row, binary=True) as cursor:
        cursor.itersize = 2000
        for row in cursor.execute(query, {"user": tx.user_id}):
            yield "\0".join(
                value.decode(errors="replace") if isinstance(value, bytes) else value for value in row if value
            )
