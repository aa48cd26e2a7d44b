import json
from collections import Counter
from statistics import fmean

import dill
import numpy as np
import pytest
from nmmo.task.base_predicates import TickGE
from nmmo.task.task_spec import TaskSpec

from selfplay_league.core.errors import BadInput
from selfplay_league.core.task_results import TaskReport, Try, task_scores
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.nmmo.curricula import language
from selfplay_league.nmmo.curricula.built_in import HELD_OUT
from selfplay_league.nmmo.curricula.curriculum import DEFAULT_CURRICULUM, NmmoCurriculum, Syllabus
from selfplay_league.nmmo.curricula.dill_file import import_dill
from selfplay_league.nmmo.curricula.structural import structural_vector
from selfplay_league.nmmo.curricula.tasks import task
from selfplay_league.nmmo.curricula.toml_file import read_toml_tasks
from selfplay_league.nmmo.game.checking import broken_tasks
from selfplay_league.nmmo.game.prompts import prompts
from selfplay_league.nmmo.game.specs import Source, read_python
from selfplay_league.play.evaluation import evaluate
from selfplay_league.training.task_history import is_learnable, learnability_weights, remembered
from tests.support.nmmo import EXAMPLE, TINY, outside, play
from tests.support.servers import give_up

NEURIPS23 = HELD_OUT["nmmo:neurips23"]
IMPORTS = "from nmmo.task.base_predicates import *\nfrom nmmo.task.task_spec import TaskSpec\n"


def test_the_built_in_tasks_run_under_nmmos_own_names_and_none_held_out_is_trained_on():
    groups = Counter(each.group for each in NEURIPS23)
    assert groups == {
        "survival": 1,
        "combat": 3,
        "exploration": 2,
        "skill": 8,
        "item": 44,
        "market": 5,
    }
    training, source = DEFAULT_CURRICULUM.syllabus.tasks, Source(None)
    held_out = (*NEURIPS23, *HELD_OUT["nmmo:small"])
    assert all(source.spec(each).name == each.name for each in (*training, *held_out))
    assert not {each.name for each in training} & {each.name for each in held_out}
    assert broken_tasks(Syllabus(tasks=training, held_out=held_out)) == {}


def test_the_scoring_reproduces_the_published_table():
    logs, groups = outside("eval-logs"), {f"curriculum/{t.name}": t.group for t in NEURIPS23}
    runs = [json.loads(path.read_text()) for path in logs.glob("*.json")]
    published = [line.split("\t") for line in (logs / "score_summary.tsv").read_text().splitlines()]
    assert {"yaofeng_200M", "baseline_10M"} < {row[0] for row in published}
    for policy, _, progress, weighted in published[1:]:
        scores = [
            task_scores(
                TaskReport.of(
                    Try(name.removeprefix("curriculum/"), groups[name], each, each >= 1)
                    for name in run[policy].keys() - {"length"}
                    for each in run[policy][name]
                ),
                {task.name: task.group for task in NEURIPS23},
            )
            for run in runs
        ]
        assert f"{fmean(s.weighted_score for s in scores):.6f}" == f"{float(weighted):.6f}"
        assert f"{fmean(s.progress for s in scores):.6f}" == f"{float(progress):.6f}"


def test_groups_count_equally_however_often_their_tasks_are_tried():
    tries = [Try("a", "x", 1, True, lifespan=9, events={"eat_food": 6})]
    scores = task_scores(
        TaskReport.of([*tries, *[Try("b", "y", 0.5, False)] * 7, Try("c", "y", 0, False)])
    )
    assert (scores.weighted_score, scores.progress) == (62.5, 0.5)
    assert (scores.lifespan, scores.events) == (1, {"eat_food": pytest.approx(2 / 3)})


def test_custom_predicates_travel_as_source():
    file = NmmoCurriculum(read_python(EXAMPLE.read_text())).to_bytes()
    curriculum = NmmoCurriculum.from_bytes(file)
    assert [each.custom for each in curriculum.syllabus.tasks] == [True] * 4 + [False] * 2
    game = open_game("nmmo:small", {"HORIZON": 25}, curriculum=curriculum)
    tries = play(game, member="forager", mode="training").tries
    meals = {t.events.get("eat_food", 0): t.progress for t in tries if "Eating" in t.task}
    assert max(meals) > 0
    for count, progress in meals.items():
        assert progress == pytest.approx(
            min(1, 0.06 * count + 0.1 * (count >= 1) + 0.3 * (count >= 3))
        )
    assert {t.progress for t in tries if "TravelLight" in t.task and t.lifespan == 25} == {0.25}
    assert {t.task for t in play(game).tries} <= {t.name for t in HELD_OUT["nmmo:small"]}


def test_check_names_every_broken_task_and_no_other():
    syllabus = read_python(
        IMPORTS
        + "def Late(gs, subject): return 1 / (3 - gs.current_tick) - 1\n"
        + "def NaN(gs, subject): return float('nan')\n"
        + "def AtDeath(gs, subject): return subject.health[0] / 1000\n"
        + "def Unnamed(state, subject): return 0\n"
        + "tasks = [TaskSpec(f, {}) for f in (Late, NaN, AtDeath, Unnamed, TickGE)]\n"
        + "held_out = [TaskSpec(CountEvent, {'event': 'EAT', 'N': 1})]\n"
    )
    broken = {name.split("_")[1]: why for name, why in broken_tasks(syllabus).items()}
    assert broken.keys() == {"Late", "NaN", "AtDeath", "Unnamed", "CountEvent"}
    assert "at tick 3: ZeroDivisionError" in broken["Late"]
    assert "curriculum.py:3" in broken["Late"]
    assert "as its seat dies" in broken["AtDeath"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (", "SyntaxError"),
        ("import my_predicates", "No module named 'my_predicates'"),
        ("x = 1", "it has none"),
        ("a = [TaskSpec(TickGE, {})]; b = a * 2", "it has a, b"),
        ("a = [TaskSpec(TickGE, {}), 3]", "this one has 3"),
        ("a = [TaskSpec(lambda gs, subject: n, {}) for n in (0, 1)]", "give each its own name"),
        ("a = [TaskSpec(TickGE, {}, sampling_weight=-1)]", "weight"),
        ("a = [TaskSpec(TickGE, {}, sampling_weight=0)]", "none could be drawn"),
        ("a = [TaskSpec(TickGE, {}, tags=[tag]) for tag in 'xy']", "in the groups x and y"),
        (
            "a = [TaskSpec(TickGE, {}, tags=tags) for tags in ([], ['eval'])]; held_out = a[:1]",
            "leave out either those or the tag",
        ),
    ],
)
def test_a_wrong_python_file_says_why(source, message):
    with pytest.raises(BadInput, match=message):
        read_python(IMPORTS + source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_toml_gives_the_same_tasks_as_python(tmp_path, encoding):
    text = """
        [[tasks]]
        predicate = "EquipItem"
        arguments = { item = ["Hat", "Top"], level = 1, num_agent = 1 }
        weight = 2
    """
    (tmp_path / "tasks.toml").write_text(text, encoding, newline="\r\n")
    python = read_python(
        IMPORTS + "from nmmo.systems.item import Hat, Top\n"
        "a = [TaskSpec(EquipItem, dict(item=i, level=1, num_agent=1)) for i in (Hat, Top) * 2]"
    )
    assert read_toml_tasks(tmp_path / "tasks.toml") == python
    assert python.source is None


def test_an_empty_list_in_toml_does_not_drop_its_entry_in_silence(tmp_path):
    entries = '{predicate = "StayAlive"}, {predicate = "TickGE", arguments = {num_tick = []}}'
    (tmp_path / "tasks.toml").write_text(f"tasks = [{entries}]")
    with pytest.raises(BadInput, match="an argument of TickGE is an empty list"):
        read_toml_tasks(tmp_path / "tasks.toml")


def test_check_suggests_the_nearest_predicate_and_item():
    tasks = task("TickGe", {}), task("OwnItem", {"item": "Hatt", "level": 1, "quantity": 1})
    first, second = broken_tasks(Syllabus(tasks=tasks)).values()
    assert "did you mean 'TickGE'" in first
    assert "did you mean 'Hat'" in second


def test_the_competitions_dill_files_import_with_their_embeddings():
    path = outside("heldout_task_with_embedding.pkl")
    held_out = import_dill(path.read_bytes())
    assert {t.name: t.group for t in held_out.syllabus.tasks}.keys() == {t.name for t in NEURIPS23}
    assert held_out.width == 2048
    assert "63 of the 63 evaluation tasks are trained on" in held_out.notes("nmmo:neurips23")[0]
    older = import_dill(outside("eval_task_with_embedding.pkl").read_bytes())
    assert (len(older.syllabus.tasks), older.width) == (24, 4096)
    assert broken_tasks(older.syllabus) == {}
    with pytest.raises(BadInput, match="2,048 wide and some 4,096"):
        import_dill(outside("eval_task_with_embedding.pkl").read_bytes(), path.read_bytes())


def pickled(*specs):
    return dill.dumps(
        [TaskSpec(*spec, embedding=np.full(4, n + 1.0)) for n, spec in enumerate(specs)]
    )


def test_an_import_runs_nothing_and_asks_for_the_source_of_custom_functions(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    def Rest(gs, subject, ticks):
        return gs.current_tick / ticks

    file = pickled((TickGE, {"num_tick": 5}), (Rest, {"ticks": 24}), (Rest, {"ticks": 48}))
    with pytest.raises(BadInput, match=r"--source FILE:\n  Task_Rest_\(ticks:24.*\n.*ticks:48.*$"):
        import_dill(file)
    with pytest.raises(BadInput, match="does not define"):
        import_dill(file, source="def Other(gs, subject): ...")
    imported = import_dill(file, file, "def Rest(gs, subject, ticks): return 6 / ticks")
    match = play(open_game("nmmo:small", TINY, curriculum=imported))
    assert {tried.progress for tried in match.tries} == {1, 0.25, 0.125}
    for bad in (dill.dumps([Marker()]), pickled((TickGE, {"num_tick": Marker()})), b"", file[:99]):
        with pytest.raises(BadInput):
            import_dill(bad)
    assert not (tmp_path / "ran").exists()


def test_a_seat_sees_its_tasks_vector_or_that_of_the_task_most_like_it():
    from nmmo.task.base_predicates import CountEvent

    file = pickled((CountEvent, {"event": "PLAYER_KILL", "N": 4}), (TickGE, {"num_tick": 99}))
    game = open_game("nmmo:small", TINY, curriculum=import_dill(file))
    for name, first in (("PLAYER_KILL", 1), ("num_tick:128", 2)):
        seen = game.arena(1, Wants(task=name)).reset([0], [0]).roles["player"].observation["Task"]
        assert seen[0, 0, :5].tolist() == [first] * 4 + [0]
    narrow = open_game("nmmo:small", {"TASK_EMBED_DIM": 2}, curriculum=import_dill(file))
    with pytest.raises(BadInput, match="TASK_EMBED_DIM = 4"):
        narrow.arena(1)


def test_structural_vectors_tell_tasks_apart_and_keep_like_ones_close():
    vectors = {each.name: structural_vector(each, 4096).astype(float) for each in NEURIPS23}
    assert len({vector.tobytes() for vector in vectors.values()}) == 63
    hat = vectors.pop("Task_EquipItem_(item:Hat_level:1_num_agent:1)_reward_to:agent")
    assert "Hat_level:3" in min(vectors, key=lambda name: np.linalg.norm(vectors[name] - hat))


def test_a_damaged_curriculum_file_is_refused():
    whole = import_dill(pickled((TickGE, {}))).to_bytes()
    for data in (b"", b"tasks = []", whole[:-1], whole.replace(b"selfplay-c", b"selfplay-k")):
        with pytest.raises(BadInput, match="not a whole curriculum"):
            NmmoCurriculum.from_bytes(data)
    with pytest.raises(BadInput, match="NaN"):
        NmmoCurriculum.from_bytes(whole[:-2] + np.float16("nan").tobytes())


@pytest.mark.parametrize(
    ("recent", "learnable"),
    [
        ("0" * 9, True),
        ("0" * 50, False),
        ("1" * 40 + "0" * 10, False),
        ("1" * 39 + "0" * 11, True),
        ("1" * 2 + "0" * 48, False),
        ("1" * 3 + "0" * 47, True),
        ("2" * 5 + "0" * 45, True),
    ],
)
def test_what_is_learnable(recent, learnable):
    assert is_learnable(recent) == learnable


def test_training_draws_learnable_tasks_most():
    tasks = task("TickGE", {"num_tick": 1}), task("TickGE", {"num_tick": 50})
    game = open_game("nmmo:small", {"HORIZON": 3}, curriculum=NmmoCurriculum(Syllabus(tasks=tasks)))
    fixtures = [Fixture((1,) * game.spec.seats, seed) for seed in range(8)]
    matches = evaluate(game, {1: "random"}, fixtures, 1, mode="training")
    history = remembered({}, [tried for match in matches for tried in match.tries])
    assert history == {tasks[0].name: "1" * 50, tasks[1].name: "2" * 50}
    weights = learnability_weights({task.name: task.weight for task in tasks}, history)
    arena = game.arena(1, Wants(mode="training", task_weights=weights))
    arena.reset([0], [0])
    assert sum(t.spec_name == tasks[1].name for t in arena.worlds[0].env.tasks) >= 12


def test_a_language_model_embeds_each_task_once(monkeypatch):
    model, syllabus = "sentence-transformers/all-MiniLM-L6-v2", read_python(EXAMPLE.read_text())
    texts = prompts(syllabus.tasks, syllabus.source)
    eating, light, lighter = list(texts)[:3]
    assert all(part in texts[light] for part in ("space=2", "def TravelLight", "def TickGE"))
    try:
        name, vectors = language.embed(texts, model)
    except BadInput as error:
        give_up(str(error))
    assert (
        name,
        NmmoCurriculum(syllabus.model_copy(update={"embedding": name}), vectors).width,
    ) == (
        f"model:{model}",
        384,
    )
    gaps = [np.linalg.norm(vectors[light] - vectors[other]) for other in (lighter, eating)]
    assert 0 < gaps[0] < gaps[1]
    monkeypatch.delattr(language, "_Reader")
    np.testing.assert_equal(language.embed(texts, model)[1], vectors)


def test_a_curriculum_may_loop_over_the_lists_that_nmmo_has_dropped():
    syllabus = read_python(
        IMPORTS
        + "from nmmo.task import constraint as c\n"
        + "from nmmo.task.constraint import event_names\n"
        + "def Versatile(gs, subject):\n"
        + "    return max(GainExperience(gs, subject, each, 9, 1) for each in c.combat_skills)\n"
        + "things = c.armour + c.weapons + c.tools + c.ammunition + c.consumables\n"
        + "skills = c.combat_skills + c.harvest_skills\n"
        + "tasks = [TaskSpec(OwnItem, dict(item=each, level=1, quantity=1)) for each in things]\n"
        + "tasks += [TaskSpec(AttainSkill, dict(skill=s, level=2, num_agent=1)) for s in skills]\n"
        + "tasks += [TaskSpec(CountEvent, dict(event=event_names[0], N=1))]\n"
        + "tasks += [TaskSpec(Versatile, {})]"
    )
    assert Counter(each.group for each in syllabus.tasks) == {
        "item": 16,
        "skill": 8,
        "survival": 1,
        "other": 1,
    }
    assert broken_tasks(syllabus) == {}


# As in Meta MMO, one task is both trained on and held out, and another is listed twice.
TAGGED = """
curriculum = [
    TaskSpec(TickGE, {"num_tick": 5}),
    TaskSpec(HoardGold, {"amount": 9}, sampling_weight=3),
    TaskSpec(TickGE, {"num_tick": 5}),
    TaskSpec(HoardGold, {"amount": 9}, tags=["eval"]),
    TaskSpec(EarnGold, {"amount": 9}, tags=["eval", "trade"]),
]
"""


def tagged_pickle():
    specs = Source(IMPORTS + TAGGED).lists["curriculum"]
    for number, spec in enumerate(specs):
        spec.embedding = np.full(4, number + 1.0)
    return dill.dumps(specs)


def test_eval_is_only_a_group_in_a_file_that_lists_no_task_both_ways():
    notes = []
    once = TAGGED.replace('{"amount": 9}, sampling_weight', '{"amount": 8}, sampling_weight')
    syllabus = read_python(IMPORTS + once, notes.append)
    assert [task.group for task in syllabus.tasks] == ["survival", "market", "eval", "eval"]
    assert not syllabus.held_out
    assert "holds nothing out" in notes[0]


def test_tasks_tagged_eval_are_held_out_and_add_nothing_to_training():
    notes = []
    syllabus = read_python(IMPORTS + TAGGED, notes.append)
    assert [(t.predicate, t.weight) for t in syllabus.tasks] == [("TickGE", 2), ("HoardGold", 3)]
    groups = [(t.predicate, t.group) for t in syllabus.held_out]
    assert groups == [("HoardGold", "market"), ("EarnGold", "trade")]
    assert "holds out 2 of the 5 entries" in notes[0]
    imported = import_dill(tagged_pickle()).syllabus
    assert (imported.tasks, imported.held_out) == (syllabus.tasks, syllabus.held_out)


def test_an_imported_task_has_the_vector_that_it_had_in_training_and_in_evaluation():
    notes = []
    file = import_dill(tagged_pickle(), say=notes.append).to_bytes()
    assert "num_tick:5)_reward_to:agent is listed again with another vector" in notes[1]
    game = open_game("nmmo:small", {"MAP_N": 1}, curriculum=NmmoCurriculum.from_bytes(file))
    for mode, firsts in (("training", {2, 3}), ("pvp", {4, 5})):
        seen = game.arena(1, Wants(mode=mode)).reset([0], [0]).roles["player"].observation
        assert set(seen["Task"][0, :, 0].tolist()) == firsts


def test_a_tag_that_every_task_has_holds_none_out():
    syllabus = read_python(IMPORTS + "a = [TaskSpec(StayAlive, {}, tags=['eval'])]")
    assert (len(syllabus.tasks), syllabus.held_out) == (1, ())
