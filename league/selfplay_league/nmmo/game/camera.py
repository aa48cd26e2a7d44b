"""Neural MMO from above. It shows nobody's task, since those may be held out."""

from typing import Any

from selfplay_league.games.pictures import Picture


def picture_of(realm: Any) -> Picture:
    """Rows and columns count from the corner of the land, without the void around it."""
    border = realm.config.MAP_BORDER
    size = realm.config.MAP_CENTER + 1
    everyone = {**realm.players.entities, **realm.npcs.entities}

    def cell(row: int, column: int) -> int:
        return int((row - border) * size + column - border)

    def target(entity: Any) -> int | None:
        return (entity.history.attack or {}).get("target")

    view: Any = {
        "seats": [
            [id - 1, cell(*each.pos), int(100 * each.health.val / realm.config.PLAYER_BASE_HEALTH)]
            for id, each in realm.players.items()
        ],
        "npcs": [cell(*each.pos) for each in realm.npcs.values()],
        "attacks": [
            [cell(*each.pos), cell(*everyone[target(each)].pos)]
            for each in everyone.values()
            if target(each) in everyone
        ],
        "harvested": sorted(cell(*tile.pos) for tile in realm.map.update_list if tile.depleted),
    }
    backdrop: Any = None
    if realm.tick == 0:
        land = realm.map.tiles[border : border + size, border : border + size]
        backdrop = ["".join(f"{tile.material.index:x}" for tile in row) for row in land]
    return Picture("map", view, f"{len(realm.players)} alive", backdrop)
