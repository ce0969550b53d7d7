"""Do from code what Studio does: talk to `langgraph dev`, and see what each node did.

langgraph dev --no-browser
python examples/studio.py [URL]
"""

import sys

from langgraph_sdk import get_sync_client

client = get_sync_client(url=sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:2024", api_key=None)
# A user of its own, so that the example stays out of your memory.
context = {"user_id": "studio-example"}

for text in ("I'm allergic to peanuts.", "What am I allergic to?"):
    thread = client.threads.create()["thread_id"]
    print(f"\nyou: {text}")
    message = {"messages": [{"role": "user", "content": text}]}
    for part in client.runs.stream(thread, "gieok", input=message, context=context, stream_mode="updates"):
        match part.data:
            case {"retrieve": {"recalled": recalled}}:
                for hit in recalled:
                    print(f"recalled: {hit['text']} ({hit['why']})")
            case {"generate": {"messages": [*_, reply]}}:
                print(f"gieok: {reply['content']}")
            case {"reconcile": {"reconciled": changes}}:
                for change in changes:
                    print(f"kept: {change['text']}")
    client.runs.wait(thread, "gieok", input={"end_session": True}, context=context)
