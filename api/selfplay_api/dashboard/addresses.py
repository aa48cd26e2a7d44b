"""The addresses that pages link to."""

from urllib.parse import quote, urlencode

from fastapi import Request

from selfplay_api.http.prefix import prefixed


def league_path(league: str, *parts: object, **query: object) -> str:
    """The address of one of a league's pages."""
    return prefixed(_in_league(league, parts, query))


def league_api_path(league: str, *parts: object, **query: object) -> str:
    return prefixed(f"/v1{_in_league(league, parts, query)}")


def _in_league(league: str, parts: tuple[object, ...], query: dict[str, object]) -> str:
    path = "/".join(["/leagues", quote(league, safe=""), *map(str, parts)])
    return with_query(path, query)


def with_query(path: str, query: dict[str, object]) -> str:
    given = urlencode({key: value for key, value in query.items() if value})
    return f"{path}?{given}" if given else path


def own_address(request: Request, **changes: object) -> str:
    """The address that was asked for, with some of its query changed."""
    return with_query(quote(request.scope["path"]), {**request.query_params, **changes})
