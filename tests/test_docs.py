import re
from pathlib import Path

import pytest

from gieok.memory.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", ["python.md", "masking.md"])
def test_the_code_in_the_docs_runs(name, database_url, monkeypatch):
    monkeypatch.setenv("GIEOK_DATABASE_URL", database_url)
    [code] = blocks(ROOT / "docs" / name, "python")
    exec(code, {})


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
