from selfplay_league.core.printable import printable

TEXT = "Zoë\x1b[2J\n\0\u202e\ud800 棋"


def test_control_characters_are_escaped_and_letters_stay():
    assert printable(TEXT) == r"Zoë\x1b[2J\n\x00\u202e\ud800 棋"


def test_a_replacement_stands_in_for_each_of_them():
    assert printable(TEXT, "?") == "Zoë?[2J???? 棋"
