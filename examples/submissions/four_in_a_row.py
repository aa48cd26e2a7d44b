"""Connect four by rule: win, else block, else give no win away, else lean to the middle.

selfplay pack four_in_a_row.py --game openspiel:connect_four
"""

import numpy as np

ROWS, COLUMNS = 6, 7
LIKING = np.array([0, 1, 2, 3, 2, 1, 0])


def wins(stones, row, column):
    """Whether a stone there would make four."""
    if row >= ROWS:
        return False
    for up, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        length = 1
        for way in (1, -1):
            r, c = row + way * up, column + way * right
            while 0 <= r < ROWS and 0 <= c < COLUMNS and stones[r, c]:
                length, r, c = length + 1, r + way * up, c + way * right
        if length >= 4:
            return True
    return False


def judge(board):
    mine, theirs, _ = board
    heights = (mine + theirs).sum(axis=0).astype(int)
    tactics = [
        400 * wins(mine, row, column)
        + 200 * wins(theirs, row, column)
        - 100 * wins(theirs, row + 1, column)
        for column, row in enumerate(heights)
    ]
    return LIKING + tactics


def make_policy(role, weights):
    def act(turn):
        return turn.sample([judge(board) for board in turn.observation["egocentric"]])

    return act
