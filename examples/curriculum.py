"""A Neural MMO curriculum: built-in predicates, and two of one's own."""

from nmmo.systems.item import Ration
from nmmo.task.base_predicates import CountEvent, HarvestItem, InventorySpaceGE, TickGE
from nmmo.task.task_spec import TaskSpec


def PracticeEating(gs, subject):
    """Progress rises with each meal, and most with the first few."""
    meals = len(subject.event.EAT_FOOD)
    return 0.06 * meals + 0.1 * (meals >= 1) + 0.3 * (meals >= 3)


def TravelLight(gs, subject, space, num_tick):
    return InventorySpaceGE(gs, subject, space) * TickGE(gs, subject, num_tick)


curriculum = [
    TaskSpec(PracticeEating, {}, sampling_weight=3, tags=["survival"]),
    *(TaskSpec(TravelLight, {"space": space, "num_tick": 100}) for space in (2, 4, 8)),
    TaskSpec(CountEvent, {"event": "DRINK_WATER", "N": 10}),
    TaskSpec(HarvestItem, {"item": Ration, "level": 1, "quantity": 3}),
]
