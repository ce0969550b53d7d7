"""Small exports in each product's shape."""

import io
import json
import zipfile

from langchain_core.embeddings import Embeddings

MAY = 1_715_000_000  # 2024-05-06 12:53:20 UTC


class RemoteEmbedder(Embeddings):
    """Stands for a hosted embedder, and calls nothing."""

    def __init__(self):
        self.seen = []

    def embed_documents(self, texts):
        self.seen += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return [1.0, len(text) % 7, 0.5]


def exported(user):
    user.export(file := io.BytesIO())
    return file


def rewritten(export, change):
    records = [json.loads(line) for line in export.getvalue().splitlines()]
    for record in records:
        change(record)
    return io.BytesIO("\n".join(map(json.dumps, records)).encode())


def as_file(value):
    return io.BytesIO(json.dumps(value).encode())


def as_zip(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return file


def node(name, parent, role, text, at=MAY, **fields):
    content = {"content_type": "text", "parts": [text]}
    message = {"id": name, "author": {"role": role}, "create_time": at, "content": content, **fields}
    return {name: {"id": name, "parent": parent, "message": message}}


def chatgpt(name, *texts, **fields):
    """The user and the assistant take turns, a minute apart."""
    mapping = {f"{name}-0": {"id": f"{name}-0", "parent": None, "message": None}}
    for number, text in enumerate(texts, 1):
        role = "user" if number % 2 else "assistant"
        mapping |= node(f"{name}-{number}", f"{name}-{number - 1}", role, text, MAY + 60 * number)
    return {"id": name, "create_time": MAY, "mapping": mapping, "current_node": f"{name}-{len(texts)}", **fields}


def claude_message(name, sender, text, minute=0, **fields):
    return {"uuid": name, "sender": sender, "text": text, "created_at": f"2024-05-06T10:{minute:02}:00Z", **fields}


def mem0_item(name, text, **fields):
    return {"id": name, "memory": text, "created_at": "2024-05-06T03:00:00-07:00", "updated_at": None, **fields}
