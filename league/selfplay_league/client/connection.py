"""Requests to one server, whose failures come back as the library's errors."""

import hashlib
import os
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
from pydantic import ValidationError

from selfplay_league.client import local_servers
from selfplay_league.core.errors import BadInput, SelfplayError, Throttled, Unavailable
from selfplay_league.core.records import ANSWER, R, Record, explain
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.problems import Problem, error_for

DEFAULT_URL = "http://127.0.0.1:8000"
# It trusts nobody. Reading the usual authorities takes longer than most requests.
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

_PROXY_LIMIT = (
    "a proxy in front of the server limits the size of requests; "
    "in nginx, set `client_max_body_size 0`"
)

T = TypeVar("T")


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """Unset, both come from `SELFPLAY_URL` and `SELFPLAY_TOKEN`, or from a local server."""
        url = url or os.environ.get("SELFPLAY_URL")
        token = token or os.environ.get("SELFPLAY_TOKEN")
        self.url, token = _locate(url, token)
        self.token = token
        if token and not (token.isascii() and token.isprintable()):
            raise BadInput("the token has characters that no token has; copy it again")
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=httpx.Timeout(60, connect=5),
                # A proxy named in the environment cannot reach this machine's loopback.
                trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "::1"),
                verify=NO_TLS if httpx.URL(self.url).scheme == "http" else _authorities(),
            )
        except httpx.InvalidURL as error:
            raise BadInput(f"{self.url!r} is not a server's address: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **request) as response:
                if not response.is_success:
                    raise self._error(response)
                yield response
        except httpx.TransportError as error:
            cause = f"no answer from {self.url} ({str(error) or type(error).__name__})"
            if self.url == DEFAULT_URL:
                cause += "; start a server with `selfplay up`, or name one with --url"
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause += "; if a private authority signed it, name its certificate in SSL_CERT_FILE"
            raise Unavailable(cause) from None

    def _error(self, response: httpx.Response) -> SelfplayError:
        error = error_for(response.status_code, self._detail(response))
        wait = response.headers.get("Retry-After", "")
        if isinstance(error, Throttled) and wait.isdecimal():
            error.seconds = float(wait)
        return error

    def _detail(self, response: httpx.Response) -> str:
        try:
            detail = Problem.model_validate_json(response.read()).detail
        except ValidationError:
            said = f"{self.url} answered {response.status_code} {response.reason_phrase}"
            return f"{said}: {_PROXY_LIMIT}" if response.status_code == 413 else said
        # The commonest cause is a good token at another server.
        return f"{self.url}: {detail}" if response.status_code == 401 else detail

    def _send(self, method: str, path: str, body: Record | None = None, **request: Any) -> bytes:
        if body is not None:
            request["json"] = body.model_dump(mode="json")
        with self._stream(method, path, **request) as response:
            return response.read()

    def _ask(
        self, answer: type[R], method: str, path: str, body: Record | None = None, **request: Any
    ) -> R:
        text = self._send(method, path, body, **request)
        try:
            return answer.model_validate_json(text, context=ANSWER)
        except ValidationError as error:
            raise BadInput(
                f"{self.url} does not answer like a selfplay server; if it is a later one, "
                f"upgrade selfplay-league ({explain(error.errors()[:1])})"
            ) from None

    def _all(self, page: type[Page[T]], path: str, **filters: str | int | None) -> list[T]:
        params = query(**filters, limit=1000)
        items: list[T] = []
        while True:
            answer = self._ask(page, "GET", path, params=params)
            items += answer.items
            if answer.next is None:
                return items
            params["cursor"] = answer.next

    def _download(self, path: str, digest: str | None, write: Callable[[bytes], object]) -> None:
        received = hashlib.sha256()
        with self._stream("GET", path) as response:
            for chunk in response.iter_bytes():
                received.update(chunk)
                write(chunk)
        if received.hexdigest() != digest:
            raise BadInput(f"{path} sent a file whose SHA-256 is not {digest}")


def query(**params: str | float | None) -> dict[str, str | float]:
    """Without those that are None, empty, zero or false, which is what the server assumes."""
    return {name: value for name, value in params.items() if value}


def _authorities() -> ssl.SSLContext:
    """The usual ones, or those in `SSL_CERT_FILE`."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise BadInput(f"cannot read the certificates that SSL_CERT_FILE names: {error}") from None


def _locate(url: str | None, token: str | None) -> tuple[str, str | None]:
    if url:
        url = url.strip().rstrip("/")
        if "://" not in url:
            url = f"http://{url}"
        url = url.replace("//localhost:", "//127.0.0.1:")
    if not (url and token):
        # A local server's token goes to that server and no other.
        for server in local_servers.running():
            if url in (None, server.url):
                url = server.url
                token = token or _read_token(server.token_file)
                break
    return url or DEFAULT_URL, token and token.strip()


def _read_token(file: Path) -> str | None:
    return file.read_text() if file.is_file() else None
