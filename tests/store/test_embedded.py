import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import psycopg
import pytest

from gieok.memory.errors import SetupError, StoreError
from gieok.memory.store.embedded import EmbeddedServer
from gieok.memory.store.embedded.programs import cached_programs

USER = """
import os, sys, psycopg
from pathlib import Path
from gieok.memory.errors import GieokError
from gieok.memory.store.embedded import EmbeddedServer
server = EmbeddedServer(Path(sys.argv[1]))
def ask(statement):
    with psycopg.connect(server.attach()) as connection:
        return connection.execute(statement).fetchone()[0]
"""
STAY = "server.attach(); print('attached', flush=True); sys.stdin.read()"
REPORT = "try: print(ask('select 1'))\nexcept GieokError as error: print(error)"
MARKER = "zq7비밀marker"


def ask(server, statement, *parameters):
    with psycopg.connect(server.attach(), autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchone()[0] if cursor.description else None


def postmaster(server):
    return psutil.Process(int((server.folder / "data" / "postmaster.pid").read_bytes().split()[0]))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def refusal(server, kind=SetupError):
    with pytest.raises(kind) as caught:
        server.attach()
    assert "\n" not in str(caught.value)
    return str(caught.value)


def in_namespace(*options):
    command = ["unshare", "--user", *options]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    return command


@pytest.fixture(scope="module")
def first_home(tmp_path_factory):
    server = EmbeddedServer(tmp_path_factory.mktemp("first") / "home")
    ask(server, "create extension vector; create table notes (text text); insert into notes values ('기억')")
    server.detach()
    return server.folder.parent


@pytest.fixture
def open_server():
    servers = []

    def open_server(*arguments):
        servers.append(EmbeddedServer(*arguments))
        return servers[-1]

    yield open_server
    for server in servers:
        server.detach()


@pytest.fixture
def home(first_home, tmp_path_factory):
    """The tests take turns with one data folder, so each of them also opens a home that was moved."""
    home = first_home.rename(tmp_path_factory.mktemp("moved") / "home")
    yield home
    eventually(lambda: not (home / "postgres" / "data" / "postmaster.pid").exists())
    home.rename(first_home)


@pytest.fixture
def server(home):
    server = EmbeddedServer(home)
    yield server
    server.detach()


@pytest.fixture
def spawn():
    users = []

    def spawn(home, code, under=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*under, sys.executable, "-c", USER + code, home]
        users.append(subprocess.Popen(command, text=True, **pipes, **options))
        return users[-1]

    yield spawn
    for user in users:
        with user:
            user.kill()


@pytest.fixture
def offline(monkeypatch):
    """Send every download to a port of our own on which nothing listens."""
    cached_programs()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield


def test_nothing_happens_before_attach(tmp_path):
    server = EmbeddedServer(tmp_path / "home")
    server.detach()
    assert server.folder == tmp_path / "home" / "postgres"
    assert not any(tmp_path.iterdir())


def test_the_server_is_private_durable_and_has_pgvector(server, home):
    home.chmod(0o755)
    expected = {"listen_addresses": "", "fsync": "on", "wal_recycle": "off", "jit": "off", "server_encoding": "UTF8"}
    assert {name: ask(server, f"show {name}") for name in expected} == expected
    assert ask(server, "select '[3,4]'::halfvec <-> '[0,0]'") == 5
    assert ask(server, "select lower('É')") == "é"
    assert [folder.stat().st_mode & 0o777 for folder in (home, server.folder)] == [0o700, 0o700]
    assert not postmaster(server).net_connections("inet")


def test_a_folder_that_serves_others_is_not_closed_to_them(tmp_path):
    (tmp_path / "website").mkdir()
    tmp_path.chmod(0o755)
    refusal(EmbeddedServer(tmp_path, tmp_path / "no-programs"))
    assert [folder.stat().st_mode & 0o777 for folder in (tmp_path, tmp_path / "postgres")] == [0o755, 0o700]


def test_the_server_stops_with_its_last_user_and_no_sooner(server, home, open_server):
    other = open_server(home)
    assert server.attach() == server.attach() == other.attach()
    process = postmaster(server)
    server.detach()
    server.detach()
    assert ask(other, "select text from notes") == "기억"
    assert postmaster(other) == process
    other.detach()
    assert has_ended(process)


def test_many_processes_share_one_first_start_in_an_awkward_path(tmp_path, spawn):
    home = tmp_path / '내 기억, it\'s "mine" $HOME \\ `id`' / ("긴" * 60)
    users = [spawn(home, "print(ask('select pg_postmaster_start_time()'), flush=True); input()") for _ in range(4)]
    started = {user.stdout.readline() for user in users}
    assert len(started) == 1
    assert started != {""}
    process = postmaster(EmbeddedServer(home))
    for user in users:
        user.communicate("\n")
    eventually(lambda: has_ended(process))


def test_a_comma_in_a_short_path_is_not_read_as_two_hosts(server, home, tmp_path_factory, open_server):
    link = tmp_path_factory.mktemp("a") / "b,c"
    link.symlink_to(home)
    assert ask(open_server(link), "select text from notes") == "기억"


def test_users_who_come_and_go_never_lose_the_server(home, spawn):
    code = """
import random, time
random.seed({})
for _ in range(5):
    with psycopg.connect(server.attach()) as connection:
        connection.execute("select pg_sleep(0.01)")
    server.detach()
    time.sleep(random.random() / 5)
"""
    users = [spawn(home, code.format(seed)) for seed in range(3)]
    assert [(user.communicate()[1], user.returncode) for user in users] == [("", 0)] * 3


def test_threads_count_as_one_user(server):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: server.attach(), range(16)))) == 1
    process = postmaster(server)
    server.detach()
    assert has_ended(process)


def test_the_server_stops_when_its_last_user_is_killed_though_a_forked_child_lives(server, home, spawn):
    user = spawn(home, "server.attach()\nif os.fork() == 0: print('forked', flush=True)\nsys.stdin.read()")
    assert user.stdout.readline() == "forked\n"
    process, [child] = postmaster(server), psutil.Process(user.pid).children()
    user.kill()
    eventually(lambda: has_ended(process))
    assert not has_ended(child)


def test_a_forked_child_is_a_user_of_its_own(home, spawn):
    code = """
started = ask("select pg_postmaster_start_time()")
if os.fork() == 0:
    server.detach()
    print(ask("select pg_postmaster_start_time()") == started, flush=True)
    server.detach()
    os._exit(0)
os.wait()
print(ask("select pg_postmaster_start_time()") == started)
"""
    assert spawn(home, code).communicate() == ("True\nTrue\n", "")


def test_the_server_shares_neither_ctrl_c_nor_pipes_with_whoever_started_it(server, home, spawn):
    user = spawn(home, STAY, start_new_session=True)
    assert user.stdout.readline() == "attached\n"
    with psycopg.connect(server.attach()) as connection:
        os.killpg(user.pid, signal.SIGINT)
        user.communicate(timeout=60)
        assert connection.execute("select text from notes").fetchone() == ("기억",)


def test_a_killed_server_comes_back_with_its_data_past_a_busy_backend(server):
    ask(server, "create table kept as select 'committed' as text")
    with closing(psycopg.connect(server.attach())) as busy:
        backend = psutil.Process(busy.info.backend_pid)
        busy.pgconn.send_query(b"do $$ begin loop end loop; end $$")
        eventually(lambda: ask(server, "select state from pg_stat_activity where pid = %s", backend.pid) == "active")
        postmaster(server).kill()
        assert ask(server, "select text from kept") == "committed"
        assert has_ended(backend)


def test_the_server_comes_back_when_its_keeper_was_killed_too(server):
    server.attach()
    process = postmaster(server)
    process.parent().kill()
    with suppress(psutil.NoSuchProcess):
        process.kill()
    assert ask(server, "select text from notes") == "기억"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the next user stops it")
def test_the_server_does_not_outlive_its_keeper(server):
    server.attach()
    process = postmaster(server)
    process.parent().kill()
    eventually(lambda: has_ended(process))


def test_a_stranger_with_the_recorded_process_id_is_neither_believed_nor_harmed(server):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        for name in ("data/postmaster.pid", ".s.PGSQL.5432.lock"):
            (server.folder / name).write_text(f"{stranger.pid}\n")
        assert ask(server, "select text from notes") == "기억"
        assert stranger.poll() is None


def test_a_home_that_is_moved_in_use_is_not_replaced_by_an_empty_one(server, home):
    server.attach()
    process = postmaster(server)
    elsewhere = home.rename(home.with_name("elsewhere"))
    assert "moved or removed" in refusal(server, StoreError)
    server.detach()
    eventually(lambda: has_ended(process))
    assert not home.exists()
    elsewhere.rename(home)


def test_pg_variables_do_not_derail_it(server, tmp_path, monkeypatch):
    variables = {
        "PGHOST": str(tmp_path),
        "PGHOSTADDR": "not an address",
        "PGPORT": "1",
        "PGDATA": str(tmp_path),
        "PGUSER": "nobody",
        "PGDATABASE": "other",
        "PGOPTIONS": "-c default_transaction_read_only=on",
        "PGCLIENTENCODING": "LATIN1",
        "PGSSLMODE": "verify-full",
        "PGSSLROOTCERT": "system",
        "PGSSLNEGOTIATION": "direct",
        "PGGSSENCMODE": "require",
        "PGCHANNELBINDING": "require",
        "PGREQUIREAUTH": "scram-sha-256",
        "PGREQUIREPEER": "nobody",
        "PGTARGETSESSIONATTRS": "standby",
        "PGTZ": "Asia/Seoul",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ask(server, "update notes set text = text returning text") == "기억"
    assert not variables.keys() & postmaster(server).environ().keys()
    monkeypatch.setenv("PGSERVICE", "no-such-service")
    assert "PGSERVICE" in refusal(server)


def test_the_log_holds_no_text_from_errors_or_crashes(server):
    ask(server, "create table once (text text primary key)")
    ask(server, "insert into once values (%s)", MARKER)
    for failing in (["insert into once values (%s)", MARKER], ["select %s::int", MARKER], [f"selec {MARKER}"]):
        with pytest.raises(psycopg.Error, match=f"{MARKER}|syntax"):
            ask(server, *failing)
    ask(server, f"do $$ begin raise warning '{MARKER}'; raise log '{MARKER}'; end $$")
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with psycopg.connect(server.attach()) as connection, pytest.raises(psycopg.OperationalError):
            threading.Timer(0.1, os.kill, [connection.info.backend_pid, ending]).start()
            connection.execute(f"select pg_sleep(60), '{MARKER}'")
    assert ask(server, "select text from once") == MARKER
    server.detach()
    log = (server.folder / "server.log").read_text()
    assert "terminating connection" in log
    assert MARKER not in log


def test_deleted_text_can_be_scrubbed_from_every_file(server, home):
    def files_with_marker():
        return [path for path in home.rglob("*") if path.is_file() and b"zq7scrubbed" in path.read_bytes()]

    ask(server, "create table scrubbed as select 'zq7scrubbed' as text; analyze scrubbed")
    assert files_with_marker()
    scrub = ["vacuum full scrubbed", "analyze scrubbed", "vacuum full pg_statistic"]
    ask(server, "update scrubbed set text = 'other'")
    for statement in scrub + ["select pg_switch_wal()", "checkpoint"] * 2:
        ask(server, statement)
    assert not files_with_marker()


def test_it_runs_as_an_ordinary_user_and_as_root(home, spawn):
    for identity in ("--map-user=1234", "--map-root-user"):
        user = spawn(home, REPORT + "\nserver.detach()", under=in_namespace(identity, "--map-group=0"))
        assert user.communicate() == ("1\n", "")


def test_root_without_user_namespaces_is_told_what_to_do(tmp_path, spawn):
    # The limit belongs to the namespace made here, not to the machine.
    forbid = ["sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh"]
    said, _ = spawn(tmp_path, REPORT, under=[*in_namespace("--map-root-user"), *forbid]).communicate()
    assert "ordinary user" in said
    assert "GIEOK_DATABASE_URL" in said


def test_windows_is_pointed_to_a_database_url(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "GIEOK_DATABASE_URL" in refusal(EmbeddedServer(tmp_path))


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "home").touch()
    assert str(tmp_path / "home") in refusal(EmbeddedServer(tmp_path / "home"))


def test_data_of_another_major_is_refused_untouched(tmp_path):
    data = tmp_path / "postgres" / "data"
    data.mkdir(parents=True)
    (data / "PG_VERSION").write_text("17\n")
    assert "bin folder of PostgreSQL 17" in refusal(EmbeddedServer(tmp_path))
    assert [path.name for path in data.iterdir()] == ["PG_VERSION"]


def test_a_failed_start_gives_its_cause_and_can_be_tried_again(server):
    rules = server.folder / "data" / "pg_hba.conf"
    aside = rules.rename(rules.with_suffix(".aside"))
    assert "pg_hba.conf" in refusal(server, StoreError)
    aside.rename(rules)
    assert ask(server, "select text from notes") == "기억"


def test_given_programs_need_no_cache(server, home, open_server, tmp_path, monkeypatch):
    binaries = cached_programs().folder
    monkeypatch.setenv("GIEOK_CACHE", str(tmp_path / "cache"))
    assert ask(open_server(home, binaries), "select text from notes") == "기억"
    assert not (tmp_path / "cache").exists()
    assert "GIEOK_POSTGRES_BIN" in refusal(EmbeddedServer(tmp_path / "home", binaries.parent))


def test_given_programs_without_pgvector_are_refused(home, tmp_path):
    real = cached_programs().folder
    (tmp_path / "initdb").symlink_to(real / "initdb")
    blind = '#!/bin/sh\n[ "$1" = --single ] && shift && set -- --single --extension_control_path=/none "$@"\n'
    (tmp_path / "postgres").write_text(f'{blind}exec "{real}/postgres" "$@"\n')
    (tmp_path / "postgres").chmod(0o755)
    assert "lacks pgvector" in refusal(EmbeddedServer(home, tmp_path))


def test_once_cached_it_needs_no_network_and_no_rattler(home, spawn, offline):
    assert spawn(home, "print(ask('select 1'), 'rattler' in sys.modules)").communicate() == ("1 False\n", "")


def test_a_failed_download_names_both_ways_out(tmp_path, offline, monkeypatch, capfd):
    monkeypatch.setenv("GIEOK_CACHE", str(tmp_path / "cache"))
    message = refusal(EmbeddedServer(tmp_path / "home"))
    assert "GIEOK_POSTGRES_BIN" in message
    assert "GIEOK_DATABASE_URL" in message
    assert "Traceback" not in capfd.readouterr().err


def test_a_cache_path_that_postgres_cannot_run_from_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GIEOK_CACHE", str(tmp_path / 'a"b'))
    assert "GIEOK_CACHE" in refusal(EmbeddedServer(tmp_path / "home"))


def test_a_moved_cache_is_linked_anew_offline_past_an_interruption_and_a_rival(
    home, tmp_path, spawn, offline, monkeypatch
):
    downloads = cached_programs().folder.parents[1]
    moved = tmp_path / "새 cache, it's" / downloads.name
    moved.parent.mkdir()
    subprocess.run(["cp", "-a", downloads, moved], check=True)
    monkeypatch.setenv("GIEOK_CACHE", str(moved.parent))
    interrupted = spawn(home, STAY)
    eventually((moved / "unfinished").exists)
    for process in [*psutil.Process(interrupted.pid).children(), interrupted]:
        process.kill()
    code = "print(ask(\"select setting from pg_config where name = 'SHAREDIR'\")); server.detach()"
    users = [spawn(home, code), spawn(tmp_path / "other", code)]
    assert [user.communicate()[0].startswith(str(moved)) for user in users] == [True, True]
    shutil.rmtree(moved)
