"""The workers' routes, as methods."""

import httpx

from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.client.connection import Connection
from selfplay_league.core.errors import NotFound, SelfplayError, Unavailable
from selfplay_league.wire.fleet import GENERATION, Presence, WorkerReport
from selfplay_league.wire.problems import MEDIA_TYPE
from selfplay_league.wire.work import (
    Claim,
    ClaimRequest,
    Finish,
    Heartbeat,
    Invitation,
    Invitations,
    InvitationsRequest,
    ReplicaFault,
)


class WorkerApi(Connection):
    _has_reported = False

    def _error(self, response: httpx.Response) -> SelfplayError:
        """Some proxies answer 404 while the API restarts, which must not end an attempt."""
        error = super()._error(response)
        from_proxy = response.headers.get("Content-Type") != MEDIA_TYPE
        # At a worker's first report, a 404 more likely means a wrong address.
        in_attempt = "/v1/workers/" not in response.request.url.path
        if isinstance(error, NotFound) and from_proxy and (in_attempt or self._has_reported):
            return Unavailable(str(error))
        return error

    def report(self, name: str, report: WorkerReport) -> Presence:
        # No short timeout: a busy server still handles a report that we gave up on and sent again.
        presence = self._ask(Presence, "PUT", f"/v1/workers/{name}", report)
        self._has_reported = True
        return presence

    def leave(self, name: str) -> None:
        self._send("DELETE", f"/v1/workers/{name}", timeout=1)

    def claim(self, job: int, worker: str, device: str = "cpu", port: int | None = None) -> Claim:
        request = ClaimRequest(
            worker=worker, device=device, rendezvous_port=port, generation=GENERATION
        )
        return self._ask(Claim, "POST", f"/v1/jobs/{job}/claim", request)

    def heartbeat(self, job: int, beat: Heartbeat, timeout: float) -> None:
        self._send("POST", f"/v1/jobs/{job}/heartbeat", beat, timeout=timeout)

    def finish(self, job: int, report: Finish) -> None:
        self._send("POST", f"/v1/jobs/{job}/finish", report)

    def invitations(self, name: str, request: InvitationsRequest) -> list[Invitation]:
        return self._ask(Invitations, "POST", f"/v1/workers/{name}/invitations", request).items

    def report_replica_fault(self, job: int, fault: ReplicaFault) -> None:
        self._send("POST", f"/v1/jobs/{job}/replica-faults", fault)

    def download(self, digest: str, folder: DigestFolder) -> None:
        with folder.draft() as draft:
            self._download(f"/v1/files/{digest}", digest, draft.write)
            folder.keep(draft)

    def upload(self, digest: str, folder: DigestFolder) -> None:
        with folder.path(digest).open("rb") as file:
            self._send("PUT", f"/v1/files/{digest}", content=file)
