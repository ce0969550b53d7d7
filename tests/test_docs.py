import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from psycopg_pool import ConnectionPool

from gieok import Turn
from gieok.memory.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def recall_md(open_memory):
    """A fixture that is named after a page gives what its reader is taken to have."""
    mina = open_memory(clock=None).user("mina")
    last_month = datetime.now(UTC).replace(day=15) - timedelta(days=30)
    mina.record("s", [Turn("user", "식단을 채식으로 바꿨어", at=last_month)])
    return {"mina": mina, "your_embeddings": DeterministicFakeEmbedding(size=8)}


@pytest.fixture
def embedding_md(model, database_url):
    with ConnectionPool(database_url, min_size=1) as pool:
        yield {
            "your_checkpointer": InMemorySaver(),
            "your_model": ChatOpenAI(base_url=model.url, api_key="unused"),
            "your_tools": [],
            "your_middleware": [],
            "your_vector_store": InMemoryVectorStore(DeterministicFakeEmbedding(size=8)),
            "your_psycopg_pool": pool,
        }


# The code of deploying.md needs a server, and runs among the server's tests.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page.stem != "deploying"], ids=lambda page: page.name
)
def test_the_code_in_the_docs_runs(page, database_url, monkeypatch, request, capsys):
    monkeypatch.setenv("GIEOK_DATABASE_URL", database_url)
    names = request.getfixturevalue(f"{page.stem}_md") if page.stem in ("recall", "embedding") else {}
    with ExitStack() as closing:
        for code in blocks(page, "python"):
            exec(code, names)
            if "memory" in names:
                closing.callback(names["memory"].close)
    if page.stem == "life":
        assert capsys.readouterr().out == "".join(blocks(page, "text"))


def test_the_drawn_graph_is_the_real_one(graph):
    [drawing] = blocks(ROOT / "docs" / "memory.md", "mermaid")
    drawn = set(re.findall(r"(\w+) (?:-->|-\.->) (\w+)", drawing))
    assert drawn == {(edge.source, edge.target) for edge in graph.get_graph().edges}


def test_every_setting_is_documented():
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    names = [name for name, field in Settings.model_fields.items() if field.validation_alias is None]
    assert [name for name in names if f"`GIEOK_{name.upper()}`" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`([\w/]+/(?:\w+\.\w+)?)`", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))
    assert len(paths) > 40
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "memory" / path).exists())] == []
