"""Chat with a deployed Gieok through `langgraph_sdk`, look into its memory over REST, and make it forget.

gieok serve
GIEOK_TOKEN=$(gieok token create --user example) python examples/deployed_api.py [URL]
"""

import os
import sys

import httpx
from langgraph_sdk import get_sync_client

url, token = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:2026", os.environ["GIEOK_TOKEN"]
client = get_sync_client(url=url, api_key=token)
rest = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


thread = client.threads.create()["thread_id"]
for part in client.runs.stream(thread, "gieok", input=saying("I work at Initech."), stream_mode="messages-tuple"):
    if part.event == "messages":
        print(part.data[0]["content"], end="", flush=True)
print()
client.runs.wait(thread, "gieok", input={"end_session": True})

for hit in rest.post("/memories/search", json={"text": "Where do I work?"}).raise_for_status().json()["hits"]:
    print(f"found: {hit['text']} ({hit['kind']})")

# A request to forget stops at its preview, and nothing goes until the run is resumed.
thread = client.threads.create()["thread_id"]
asked = client.runs.wait(thread, "gieok", input=saying("Forget everything about Initech."))
print(asked["__interrupt__"][0]["value"]["text"])
receipt = client.runs.wait(thread, "gieok", command={"resume": True})["erasure"]
print(f"erased: {receipt['counts']}, receipt {receipt['id']}")
