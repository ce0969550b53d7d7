"""How much one user has stored."""

from gieok.memory.store.transaction import Transaction


def by_kind(tx: Transaction) -> dict[str, int]:
    query = """
        SELECT 'session' AS kind, count(*) FROM sessions WHERE user_id = %(user)s
        UNION ALL SELECT 'episode', count(*) FROM episodes WHERE user_id = %(user)s AND NOT retired
        UNION ALL SELECT 'document', count(*) FROM documents WHERE user_id = %(user)s
        UNION ALL SELECT kind, count(*) FROM memories
            WHERE user_id = %(user)s AND status <> 'superseded' AND NOT passing GROUP BY kind
    """
    return {row["kind"]: row["count"] for row in tx.rows(query)}
