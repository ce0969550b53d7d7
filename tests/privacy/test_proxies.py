"""A local model's requests go to that model, whatever proxy the environment or its own options name."""

from contextlib import closing

import httpx
import pytest
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from gieok import SetupError, build_graph
from tests.support.model import ScriptedModel
from tests.support.world import Chat


@pytest.fixture
def proxy(monkeypatch):
    """It answers in the model's place, and records what it is sent."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with closing(ScriptedModel()) as server:
        server.address = server.url.removesuffix("/v1")
        yield server


def built(kind, model, **options):
    return kind(model="scripted", base_url=model.url, api_key="unused", **options)


DETOURS = {
    "option": lambda address: {"openai_proxy": address},
    "client": lambda address: {"http_client": httpx.Client(proxy=address)},
    "transport": lambda address: {"http_client": httpx.Client(transport=httpx.HTTPTransport(proxy=address))},
    "mount": lambda address: {"http_client": httpx.Client(mounts={"http://": httpx.HTTPTransport(proxy=address)})},
    "unknown transport": lambda address: {"http_client": httpx.Client(transport=httpx.MockTransport(print))},
}
PARTS = [("model", ChatOpenAI), ("embeddings", OpenAIEmbeddings)]


@pytest.mark.parametrize("mode", ["local", "hybrid"])
def test_the_configured_local_model_ignores_openai_proxy(model, proxy, open_memory, monkeypatch, mode):
    monkeypatch.setenv("OPENAI_PROXY", proxy.address)
    assert Chat(build_graph(open_memory(mode=mode)), "mina").ask("hello") == "Noted."
    assert model.requests
    assert proxy.requests == []


@pytest.mark.parametrize(("part", "kind"), PARTS)
def test_local_mode_refuses_every_detour(model, proxy, open_memory, monkeypatch, part, kind):
    for options in DETOURS.values():
        with pytest.raises(SetupError, match="would go through"):
            open_memory(mode="local", **{part: built(kind, model, **options(proxy.address))})
    open_memory(mode="local", **{part: built(kind, model, http_client=httpx.Client())})
    monkeypatch.setenv("OPENAI_PROXY", proxy.address)
    with pytest.raises(SetupError, match="OPENAI_PROXY"):
        open_memory(mode="local", **{part: built(kind, model)})


def test_a_client_keeps_the_proxy_that_the_environment_had_when_it_was_made(model, proxy, open_memory, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.address)
    client = httpx.Client()
    monkeypatch.delenv("http_proxy")
    with pytest.raises(SetupError, match="would go through"):
        open_memory(mode="local", model=built(ChatOpenAI, model, http_client=client))


def test_a_proxy_that_appears_before_the_first_call_gets_nothing(model, proxy, open_memory, monkeypatch):
    chat = Chat(build_graph(open_memory(mode="local")), "mina")
    monkeypatch.setenv("http_proxy", proxy.address)
    with pytest.raises(SetupError, match="would go through"):
        chat.say("hello")
    assert proxy.requests == []


@pytest.mark.parametrize("allowed", [False, True])
def test_local_only_text_passes_a_proxy_only_if_that_is_allowed(model, proxy, open_memory, tmp_path, allowed):
    proxied = built(ChatOpenAI, model, openai_proxy=proxy.address)
    memory = open_memory(model=proxied, allowed_hosts="127.0.0.1" if allowed else "")
    (tmp_path / "salaries.txt").write_text("The salary band for engineers is codenamed quince.")
    memory.user("mina").add(tmp_path / "salaries.txt", local_only=True)
    Chat(build_graph(memory), "mina").say("What is the salary band codenamed?")
    assert ("quince" in proxy.sent("reply")[0].text) == allowed
