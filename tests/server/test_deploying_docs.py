import sys

import pytest

from gieok.graph import aegra
from tests.server.processes import Process, environment
from tests.server.serving import new_user
from tests.support.world import texts
from tests.test_docs import ROOT, blocks


@pytest.mark.skipif(not aegra.is_installed(), reason="needs Python 3.12 and the `serve` extra")
def test_the_manuals_client_talks_to_the_manuals_server(memory, database_url, tmp_path):
    client, _, app = blocks(ROOT / "docs" / "deploying.md", "python")
    (tmp_path / "module.py").write_text(app, encoding="utf-8")
    command = [sys.executable, "-m", "uvicorn", "--no-access-log", "module:app"]
    user = new_user(memory)
    with Process(command, tmp_path, environment(GIEOK_HOME=tmp_path, GIEOK_DATABASE_URL=database_url)) as server:
        exec(client.replace("http://127.0.0.1:2026", server.ready().url), {"token": user.token})
    assert texts(user.memories()) == ["I keep bees"]
