"""Other people's text, made safe to show and to store."""


def printable(text: str) -> str:
    """With an escape for each character that could steer a terminal, or upset a database."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
