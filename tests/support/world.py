"""Small things that many tests need."""

from datetime import datetime, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import psycopg
from psycopg import sql

SEOUL = ZoneInfo("Asia/Seoul")


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 10, 9, 0, tzinfo=SEOUL)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


class Chat:
    """One user's thread."""

    def __init__(self, graph, user_id, thread=None, **context):
        self.graph = graph
        self.thread = thread or str(uuid4())
        self.config = {"configurable": {"thread_id": self.thread}}
        self.context = {"user_id": user_id, **context}

    def send(self, given, **options):
        return self.graph.invoke(given, self.config, context=self.context, **{"durability": "exit", **options})

    def say(self, text, **options):
        """Returns the graph's output."""
        return self.send({"messages": [("user", text)]}, **options)

    def ask(self, text):
        """Returns the reply's text."""
        return self.say(text)["messages"][-1].text

    def end(self):
        return self.send({"end_session": True})

    @property
    def messages(self):
        return self.graph.get_state(self.config).values.get("messages", [])


def sweep_after_notice(memory, clock):
    """One sweep lists what is due to expire, and the one that is returned takes it."""
    memory.sweep()
    clock.advance(days=30)
    return memory.sweep()


def texts(items):
    return [item.text for item in items]


def tables_holding(database_url, needle):
    """Every table of the whole database in which the text occurs, as text or inside bytes, whatever its case."""
    holding = set()
    with psycopg.connect(database_url) as connection:
        query = (
            "SELECT schemaname, tablename FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
        )
        for schema, table in connection.execute(query).fetchall():
            search = sql.SQL(
                "SELECT 1 FROM {} AS t WHERE strpos(lower(t::text), lower(%s)) > 0 OR strpos(t::text, %s) > 0 LIMIT 1"
            ).format(sql.Identifier(schema, table))
            if connection.execute(search, [needle, needle.encode().hex()]).fetchone():
                holding.add(table)
    return holding
