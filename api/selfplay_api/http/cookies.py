"""A browser's token, kept where no script can read it, and useless to other sites."""

from urllib.parse import quote, unquote

from fastapi import Request, Response

from selfplay_api.http.prefix import current_prefix
from selfplay_league.core.errors import Forbidden

_SECONDS = 30 * 86_400


def secret(request: Request) -> str:
    return unquote(request.cookies.get(_name(request), ""))


def keep(request: Request, response: Response, secret: str) -> None:
    # A proxy that ends TLS may hide the scheme, but the browser's `Origin` has it.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    value = quote(secret, safe="")
    response.set_cookie(
        _name(request), value, _SECONDS, path=_path(), secure=secure, httponly=True, samesite="lax"
    )


def forget(request: Request, response: Response) -> None:
    response.delete_cookie(_name(request), path=_path(), httponly=True)


def require_own_page(request: Request) -> None:
    """SameSite is not enough: another port, or a sibling domain, is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        own = site == "same-origin"
    else:  # browsers leave that header out over plain HTTP to another machine
        host = request.headers.get("host")
        own = request.headers.get("origin") in (f"http://{host}", f"https://{host}")
    if not own:
        raise Forbidden("a browser may change things only from this server's own pages")


def _path() -> str:
    """What else a proxy serves on this host is not sent the token."""
    return current_prefix() or "/"


def _name(request: Request) -> str:
    """Cookies take no notice of ports, and one machine may have several servers."""
    port = request.headers.get("host", "").rpartition(":")[2]
    name = f"selfplay-{port}" if port.isascii() and port.isdigit() else "selfplay"
    return name + current_prefix().replace("/", ".")
