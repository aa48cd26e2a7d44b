"""Numbers of bytes as people read them."""


def in_bytes(count: int) -> str:
    """Like 312 B, 48.2 kB or 1.07 GB."""
    for size, unit in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if count >= 0.9995 * size:
            return f"{count / size:.3g} {unit}"
    return f"{count} B"
