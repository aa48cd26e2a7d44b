"""The Submit page, in Chromium."""

import io
import json
import pickle
import re

import gymnasium
import numpy as np
import pytest
import torch
from playwright.sync_api import expect
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from selfplay_api.services.leagues import snapshots
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.client import Client
from tests.dashboard.chromium import open_signed_in
from tests.dashboard.gestures import drop
from tests.support.networks import new_checkpoint

STATISTICS = {"mean": [0.0, 1.0], "var": [1.0, 2.0]}


@pytest.fixture(scope="module")
def service(shared_service):
    shared_service.league(rating={"placement_matches": 2})
    return shared_service


def open_as(page, token):
    open_signed_in(page, "/leagues/ttt/submit", token)
    expect(page.get_by_role("button", name="Submit")).to_be_enabled()


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def stored_options(service, name):
    with service.database.read() as session:
        row = snapshots.find(session, service.named(name).id)
        return row.upload_options.model_dump(exclude_none=True)


def test_only_options_that_are_shown_are_sent(page, service):
    open_as(page, service.token("submit", league="ttt", player="ada"))
    fold = page.locator("summary")
    fold.click()
    page.get_by_label("Activation").select_option("relu")
    page.get_by_label("Play without a normaliser").check()
    for number, name in enumerate(("a.pt", "b.safetensors"), 1):
        drop(page.locator("main"), {name: name.encode()})
        expect(page.get_by_role("status")).to_have_text(f"Uploaded as ada@{number}.")
        fold.click()
    assert stored_options(service, "ada@1") == {"activation": "relu", "normaliser": "none"}
    assert stored_options(service, "ada@2") == {}


def test_a_dropped_normaliser_goes_in_its_own_field(page, service):
    open_as(page, service.token("submit", league="ttt", player="bob"))
    checkpoint_field, normaliser_field = page.locator(".drop").all()
    files = {
        "a.json": json.dumps(STATISTICS).encode(),
        "b.pkl": pickle.dumps(STATISTICS),
        "c.npz": saved(lambda file: np.savez_compressed(file, **STATISTICS)),
        "d.pt": saved(lambda file: torch.save(STATISTICS, file)),
        "e.pkl": pickle.dumps(VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]))),
    }
    for name, data in files.items():
        drop(checkpoint_field, {name: data})
        expect(normaliser_field).to_contain_text(name)
    page.get_by_role("button", name="Remove the normaliser").click()
    expect(normaliser_field).to_contain_text("if it was trained with one")
    drop(normaliser_field, {"unusual": b"anything"})
    expect(normaliser_field).to_contain_text("unusual")
    expect(page.locator(".entry")).to_have_count(0)

    drop(checkpoint_field, {"one.pt": b"1", "two.pt": b"2"})
    expect(page.get_by_role("status")).to_contain_text("Drop one checkpoint")
    with_statistics = torch.nn.Linear(2, 2).state_dict() | STATISTICS
    weights = saved(lambda file: torch.save(with_statistics, file))
    drop(checkpoint_field, {"net.pt": weights, "a.json": files["a.json"]})
    expect(page.get_by_role("status")).to_have_text("Uploaded as bob@1.")
    assert stored_options(service, "bob@1") == {"normaliser": digest_of(files["a.json"])}


def test_the_active_entry_and_the_quota_outlast_many_uploads(page, service, tic_tac_toe):
    token = service.token("submit", league="ttt", player="cy", daily_uploads=20)
    with Client(service.url, token) as entrant:
        entrant.submit("ttt", "cy", new_checkpoint(tic_tac_toe))
        service.drain()
        for number in range(11):
            entrant.submit("ttt", "cy", f"attempt {number}".encode())
    open_as(page, token)
    expect(page.locator("#allowance .stat")).to_contain_text(["cy@1", "8 of 20"])
    expect(page.locator(".entry")).to_have_count(11)
    expect(page.locator(".entry").last).to_contain_text(re.compile(r"cy@1\s+active entry"))
    assert ">cy@1<" in service.http.get("/leagues/ttt/submit").text
