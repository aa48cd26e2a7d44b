import time


def until(condition, what="the condition", seconds=90):
    """The condition's first true value. The deadline only stops a broken test from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(1.2 * pause, 0.25)  # asking a server costs the time that its work needs
    return value
