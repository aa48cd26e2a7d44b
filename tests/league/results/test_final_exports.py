import json

import numpy as np
import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.finals import FinalExport
from selfplay_league.results.final_exports import differences, read_export, recount
from tests.support.finals import chances_by_elo, field_of, play_final, rules_of, won_or_lost


@pytest.fixture
def fields():
    rules = rules_of(budget=200)
    play = won_or_lost(chances_by_elo([0, 100, 400]), np.random.default_rng(0))
    table, rounds = play_final(rules, field_of(3), play)
    about = {"league": "cup", "role": "", "version": 1, "reason": "", "game": "", "options": {}}
    export = FinalExport(
        **about, curriculum=None, rules=rules, finalists=field_of(3), table=table, rounds=rounds
    )
    return export.model_dump(mode="json")


def found_in(fields):
    export = read_export(json.dumps(fields).encode(), "cup.json")
    return list(differences(export.table, recount(export)))


def test_a_changed_score_or_order_is_found(fields):
    assert found_in(fields) == []
    fields["rounds"][0]["matches"][0]["scores"].reverse()
    assert any("has the win_rate" in each for each in found_in(fields))
    fields["table"]["items"].reverse()
    assert "and the rounds give p2@1" in found_in(fields)[0]


def without_a_pair(fields):
    fields["rounds"] = [each for each in fields["rounds"] if each["pair"] != [0, 2]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (without_a_pair, "no round of p0@1 against p2@1"),
        (lambda fields: fields["rounds"].append(fields["rounds"][3]), "round 3 is in .* twice"),
        (lambda fields: fields["finalists"].append(fields["finalists"][0]), "a finalist twice"),
        (lambda fields: fields["rounds"][0].update(pair=[0, 9]), "no pair of its field"),
        (lambda fields: fields["rounds"][0]["matches"][0].update(scores=[1]), "do not agree"),
        (lambda fields: fields["rounds"][0]["matches"][0].update(lineup=[0, 0]), "its pair alike"),
        (lambda fields: fields.pop("rules"), "cup.json is not a final's export.*rules"),
        (lambda fields: fields.update(format=2), "upgrade selfplay-league"),
    ],
)
def test_an_export_that_cannot_be_counted_is_refused_with_the_cause(fields, change, cause):
    change(fields)
    with pytest.raises(BadInput, match=cause):
        found_in(fields)
