import subprocess

from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from tests.support.commands import SELFPLAY
from tests.support.servers import on_one_database
from tests.support.service import ADMIN

# Without these, generated names and ids would meet nothing but 404.
SETTINGS = """
[parameters]
"path.league" = "ttt"
"""


@on_one_database
def test_schemathesis_provokes_no_server_error(service, tmp_path):
    service.client.start(service.league(), TrainRequest(steps=100))
    service.drain()
    service.api.claim(service.client.start("ttt", EvaluateRequest()).id, "hand")
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    command = [SELFPLAY.with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {ADMIN}", "--checks", "not_a_server_error"]
    command += ["--phases", "fuzzing", "--max-examples", "6", "--generation-deterministic"]
    # It must not revoke the token that it runs with.
    command += ["--exclude-path", "/v1/tokens/{id}/revoke"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "Tested: 0" not in done.stdout
