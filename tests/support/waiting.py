import time


def until(condition, what="the condition", seconds=90, longest_pause=0.25):
    """The condition's first true value. The deadline only stops a broken test from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(1.2 * pause, longest_pause)  # asking takes a server from its work
    return value
