"""The workers' routes, as methods."""

from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.client.connection import Connection
from selfplay_league.wire.fleet import Presence, WorkerReport
from selfplay_league.wire.work import Claim, ClaimRequest, Finish, Heartbeat


class WorkerApi(Connection):
    def report(self, name: str, report: WorkerReport) -> Presence:
        # No short timeout: a busy server still handles a report that we gave up on and sent again.
        return self._ask(Presence, "PUT", f"/v1/workers/{name}", report)

    def leave(self, name: str) -> None:
        self._send("DELETE", f"/v1/workers/{name}", timeout=1)

    def claim(self, job: int, worker: str) -> Claim:
        return self._ask(Claim, "POST", f"/v1/jobs/{job}/claim", ClaimRequest(worker=worker))

    def heartbeat(self, job: int, beat: Heartbeat, timeout: float) -> None:
        self._send("POST", f"/v1/jobs/{job}/heartbeat", beat, timeout=timeout)

    def finish(self, job: int, report: Finish) -> None:
        self._send("POST", f"/v1/jobs/{job}/finish", report)

    def download(self, digest: str, folder: DigestFolder) -> None:
        with folder.draft() as draft:
            self._download(f"/v1/files/{digest}", digest, draft.write)
            folder.keep(draft)

    def upload(self, digest: str, folder: DigestFolder) -> None:
        with folder.path(digest).open("rb") as file:
            self._send("PUT", f"/v1/files/{digest}", content=file)
