"""docker-compose.yml, as far as it can be checked without a Docker engine."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose on the PATH")

ROOT = Path(__file__).parents[2]


@pytest.fixture
def compose(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    shutil.copy(ROOT / ".env.example", tmp_path / ".env")
    command = [shutil.which("docker-compose"), "config", "--format", "json"]
    return lambda **env: subprocess.run(command, env={"HOME": str(tmp_path), **env}, capture_output=True, text=True)


@pytest.mark.parametrize(("given", "missing"), [("POSTGRES", "REDIS"), ("REDIS", "POSTGRES")])
def test_there_is_no_default_password(compose, given, missing):
    result = compose(**{f"{given}_PASSWORD": "chosen"})
    assert result.returncode != 0
    assert f"set {missing}_PASSWORD in .env" in result.stderr


def test_only_the_api_is_published_and_only_on_loopback(compose):
    services = json.loads(compose(POSTGRES_PASSWORD="one", REDIS_PASSWORD="two").stdout)["services"]
    assert {name: port["host_ip"] for name, each in services.items() for port in each.get("ports", [])} == {
        "api": "127.0.0.1"
    }
    assert services["worker"]["environment"] == services["api"]["environment"]
    assert {name: need["condition"] for name, need in services["worker"]["depends_on"].items()} == {
        "postgres": "service_healthy",
        "redis": "service_healthy",
    }
