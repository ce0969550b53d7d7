"""Users of a server, and their clients."""

from uuid import uuid4

import httpx
from langgraph_sdk import get_sync_client

from gieok.memory import tokens


def new_user(memory):
    user = memory.user(f"{uuid4().hex[:8]}@example.com")
    user.token = tokens.create(user._owner)[1]
    return user


def client_of(server, user):
    return get_sync_client(url=server.url, api_key=user.token)


def http_of(server, user):
    return httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {user.token}"}, timeout=60)
