from gieok.cli import backup_commands


def test_backup_and_restore(gieok, tmp_path, new_database, monkeypatch):
    gieok("remember", "I keep bees")
    gieok("remember", "Zorblax owes me money")
    path = gieok("backup", tmp_path, "--json").json["path"]
    assert path in gieok("forget", "--about", "Zorblax", "--yes").out
    assert gieok("forget", "--everything", "--dry-run", "--json").json["backups"] == []

    refused = gieok("restore", path)
    assert (refused.code, "--replace" in refused.err) == (2, True)
    here = gieok("restore", path, "--replace")
    assert (here.code, here.err, "1 erasure" in here.out) == (0, "", True)
    assert [kept["text"] for kept in gieok("list", "--json").json] == ["I keep bees"]

    monkeypatch.setenv("GIEOK_DATABASE_URL", new_database("template0"))
    assert "made elsewhere" in gieok("restore", path).err


def test_a_passphrase_comes_from_a_file_or_the_terminal(gieok, tmp_path, monkeypatch):
    assert "--passphrase-file" in gieok("backup", "b.zip", "--encrypt").err
    (tmp_path / "secret").write_bytes("맑은 하늘\r\n".encode())
    assert gieok("backup", "b.zip", "--passphrase-file", "secret", "--json").json["encrypted"]
    assert "--passphrase-file" in gieok("restore", "b.zip").err

    typed = iter(["맑은 하늘", "one", "another"])
    monkeypatch.setattr(backup_commands, "getpass", lambda _: next(typed))
    monkeypatch.setattr(backup_commands, "sys", type("Terminal", (), {"stdin": type("In", (), {"isatty": lambda: 1})}))
    assert gieok("restore", "b.zip").code == 0
    assert "differ" in gieok("backup", "c.zip", "--encrypt").err
    assert not (tmp_path / "c.zip").exists()
