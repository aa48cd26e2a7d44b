"""One bound on how deep settings may nest, so that nothing that walks them runs out of stack."""

from selfplay_league.core.errors import BadInput

MOST_DEPTH = 32


def too_deep(source: str) -> BadInput:
    return BadInput(f"{source} is nested more than {MOST_DEPTH} deep")


def check_nesting(value: object, source: str, depth: int = MOST_DEPTH) -> None:
    if isinstance(value, dict | list):
        if depth == 0:
            raise too_deep(source)
        for item in value.values() if isinstance(value, dict) else value:
            check_nesting(item, source, depth - 1)
