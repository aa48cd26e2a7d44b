"""What a 1 GiB upload adds to the API's peak memory, by curl, in each form and to each store."""

import re
import subprocess
import tempfile
from pathlib import Path

from selfplay_league.wire.leagues import LeagueRequest
from tests.support.fleet import Fleet
from tests.support.servers import S3
from tests.support.service import ADMIN

SIZE = 2**30


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def measure(store, environment):
    with (
        tempfile.TemporaryDirectory() as folder,
        Fleet(Path(folder), workers=0, processes=1, **environment) as fleet,
    ):
        fleet.client.create_league(LeagueRequest(name="big", game="openspiel:connect_four"))
        file = Path(folder) / "large"
        with file.open("wb") as out:
            out.truncate(SIZE)
        url = f"{fleet.url}/v1/leagues/big/players/ada/checkpoints"
        token = ["--header", f"Authorization: Bearer {ADMIN}"]
        raw = ["--request", "POST", "--upload-file", file]
        forms = {"no token": raw, "raw": token + raw, "multipart": [*token, "-F", f"file=@{file}"]}
        before = peak_megabytes(fleet.api.popen.pid)
        for form, arguments in forms.items():
            report = ["--output", "/dev/null", "--write-out", "%{http_code} %{size_upload}"]
            curl = ["curl", "--silent", "--noproxy", "*", *report, *arguments, url]
            status, sent = subprocess.check_output(curl, text=True).split()
            added = peak_megabytes(fleet.api.popen.pid) - before
            print(
                f"{store}, {form}: {status} after {int(sent):,} bytes; "
                f"peak +{added:.0f} MB, {added * 1e6 / SIZE:.1%} of the file"
            )


if __name__ == "__main__":
    measure("folder", {})
    with S3() as s3:
        measure("S3", {"SELFPLAY_BLOB_URL": s3.new_prefix(), **s3.environment})
