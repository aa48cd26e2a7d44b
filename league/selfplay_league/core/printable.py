"""Other people's text, made safe to show and to store."""


def printable(text: str, replacement: str | None = None) -> str:
    """Without the characters that could steer a terminal, or upset a database.

    Each becomes `replacement`, or if there is none, its escape in Python.
    """
    return "".join(
        character if character.isprintable() else replacement or repr(character)[1:-1]
        for character in text
    )
