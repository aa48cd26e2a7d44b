from concurrent.futures import ThreadPoolExecutor

import pytest

from selfplay_league.client import Client
from selfplay_league.core.errors import Conflict, Forbidden, Throttled, Unauthorized
from selfplay_league.wire.fleet import TokenRequest
from tests.support.networks import new_checkpoint


def new_key(service, league="ttt", **fields):
    request = TokenRequest(scope="join", league=league, **{"max_entrants": 10} | fields)
    return service.client.create_token(request)


def client_of(service, token):
    return service.enter_context(Client(service.url, token.secret))


def test_a_key_gives_a_token_for_one_name_with_the_keys_quota(service):
    service.create()
    key = new_key(service, daily_uploads=1)
    token = client_of(service, key).join("ttt", "ada")
    assert (token.scope, token.player, token.joined_with) == ("submit", "ada", key.id)
    ada = client_of(service, token)
    assert ada.submit("ttt", "ada", b"one").name == "ada@1"
    with pytest.raises(Throttled):
        ada.submit("ttt", "ada", b"two")
    with pytest.raises(Forbidden):
        ada.join("ttt", "bob")


def test_a_key_works_in_its_own_league_until_it_is_withdrawn(lite):
    lite.create()
    lite.create("other")
    key = new_key(lite)
    holder = client_of(lite, key)
    with pytest.raises(Forbidden, match="only for 'ttt'"):
        holder.join("other", "ada")
    ada = client_of(lite, holder.join("ttt", "ada"))
    lite.client.revoke_token(key.id)
    with pytest.raises(Unauthorized, match="join key was withdrawn"):
        holder.join("ttt", "bob")
    assert ada.snapshots("ttt") == []


@pytest.mark.parametrize(("names", "places"), [("abcdef", 2), ("aaaaaa", 6)])
def test_those_who_join_at_once_share_no_place_and_no_name(service, names, places):
    service.create()
    http = service.http_as(new_key(service, max_entrants=places).secret)
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda name: http.post(f"/v1/leagues/ttt/players/{name}/join"), names)
        statuses = sorted(answer.status_code for answer in answers)
    joined = min(places, len(set(names)))
    assert statuses == [201] * joined + [409] * (6 - joined)


def test_a_revoked_entrant_frees_its_place_but_not_its_name(lite):
    lite.create()
    holder = client_of(lite, new_key(lite, max_entrants=1))
    ada = holder.join("ttt", "ada")
    with pytest.raises(Conflict, match="is full"):
        holder.join("ttt", "bob")
    lite.client.revoke_token(ada.id)
    with pytest.raises(Conflict, match="is taken"):
        holder.join("ttt", "ada")
    assert holder.join("ttt", "bob").player == "bob"


def test_nobody_joins_under_a_name_that_is_anothers(lite):
    lite.create()
    lite.token("submit", league="ttt", player="ada")
    lite.client.submit("ttt", "baseline", b"weights")
    holder = client_of(lite, new_key(lite))
    wide = "\N{FULLWIDTH LATIN SMALL LETTER A}da"
    for name in ("ada", "ADA", wide, "baseline", "main", "Random"):
        with pytest.raises(Conflict, match="is taken"):
            holder.join("ttt", name)


def test_a_deleted_league_takes_its_keys_and_its_names_with_it(lite):
    lite.create()
    old = client_of(lite, new_key(lite))
    old.join("ttt", "ada")
    lite.client.delete_league("ttt")
    lite.create()
    with pytest.raises(Unauthorized):
        old.join("ttt", "bob")
    assert client_of(lite, new_key(lite)).join("ttt", "ada").player == "ada"


def test_the_list_has_new_scopes_only_for_clients_that_know_them(lite):
    lite.create()
    new_key(lite)
    assert [each["scope"] for each in lite.http.get("/v1/tokens").json()["items"]] == ["admin"]
    assert [each.scope for each in lite.client.tokens()] == ["admin", "join"]


def test_the_commands_hand_out_a_key_and_count_who_joined(lite):
    lite.create()
    assert "max_entrants" in lite.command("token", "create", "join", "--league", "ttt", status=1)
    key = lite.command("token", "create", "join", "--league", "ttt", "--max-entrants", 3).strip()
    assert lite.command("join", "ttt", "ada", "--key", key).startswith("spl_")
    assert "1 of 3" in lite.command("token", "list")
    assert "--key is empty" in lite.command("join", "ttt", "bob", "--key", "", status=1)


def test_a_bad_token_is_told_why_and_how_to_read_a_public_league(lite):
    lite.league(public=True)
    lite.create("private")
    revoked = lite.client.create_token(TokenRequest(scope="submit", league="ttt", player="ada"))
    lite.client.revoke_token(revoked.id)
    for secret, cause in ((revoked.secret, "was revoked"), (revoked.secret[:-1], "mistyped")):
        said = lite.command("leaderboard", "ttt", "--token", secret, status=1)
        assert cause in said
        assert "unset SELFPLAY_TOKEN" in said
        for league in ("private", "nowhere"):
            said = lite.command("leaderboard", league, "--token", secret, status=1)
            assert cause in said
            assert "public" not in said
    assert lite.http_as(None).get("/v1/leagues/ttt/leaderboard").status_code == 200


def test_nobody_joins_under_a_name_that_the_organiser_will_upload_as(lite):
    lite.create(competition={"baselines": ["reference@1"]})
    holder = client_of(lite, new_key(lite))
    for name in ("candidate", "reference"):
        with pytest.raises(Conflict, match="is taken"):
            holder.join("ttt", name)


def test_a_variant_does_not_fall_to_one_who_has_joined_under_its_name(lite, tic_tac_toe):
    lite.league()
    id = lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe)).id
    lite.drain()
    client_of(lite, new_key(lite)).join("ttt", "ada-greedy")
    with pytest.raises(Conflict, match="could download these weights"):
        lite.client.enter_variant(id, "greedy")
    assert lite.client.enter_variant(id, "greedy", "other").name == "other@1"
