import pytest

from selfplay_league.client import Client
from selfplay_league.client.local_servers import LocalServer, advertised, running


def server(port, folder):
    return LocalServer(url=f"http://127.0.0.1:{port}", token_file=folder / "data/token")


def test_the_server_of_the_current_folder_goes_before_a_newer_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    near, far = server(1, tmp_path / "here"), server(2, tmp_path / "elsewhere")
    with advertised(near), advertised(far), Client() as client:
        assert client.url == near.url
    assert running() == []


@pytest.mark.parametrize("url", ["127.0.0.1:1", "localhost:1", "http://localhost:1/"])
def test_a_local_servers_token_is_found_however_its_address_is_written(tmp_path, monkeypatch, url):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    local = server(1, tmp_path)
    local.token_file.parent.mkdir()
    local.token_file.write_text("secret")
    with advertised(local), Client(url) as client:
        assert (client.url, client.token) == (local.url, "secret")


def test_a_home_that_cannot_be_written_only_earns_a_warning(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with advertised(server(1, tmp_path)):
        assert running() == []
    assert "clients will need --url and --token" in caplog.text
