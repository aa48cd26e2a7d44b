"""What a person does to a page, and what they would notice on it."""

from tests.support.waiting import until

COLOURS = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""
DROP = """(target, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) {
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    }
    const drop = new Event("drop", {bubbles: true, cancelable: true});
    target.dispatchEvent(Object.assign(drop, {dataTransfer}));
}"""
# The page then refreshes at once, which saves waiting for its timer.
RETURN_TO_TAB = "() => document.dispatchEvent(new Event('visibilitychange'))"
# Only a heat map, which has a column for each rival or category, is meant to scroll sideways.
TOO_WIDE = """() => [
    ...document.querySelectorAll("html, nav, .name, .stat, .scroll:not(.heat-frame)")]
    .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.innerText.slice(0, 200))"""


def wait_for_drawing(page, selector):
    canvas = page.locator(selector).first
    until(lambda: canvas.evaluate(COLOURS) > 3)


def drop(target, files):
    """`files` are bytes by their names."""
    target.evaluate(DROP, [[name, list(data)] for name, data in files.items()])


def return_to_tab(page):
    page.evaluate(RETURN_TO_TAB)


def work_and_rate(service):
    """Run the waiting jobs, and wait until the ratings are fitted to their matches."""
    service.drain()
    for league in service.client.leagues():
        service.client.leaderboard(league.name)


def work_and_return(page, service):
    work_and_rate(service)
    return_to_tab(page)


def too_wide(page):
    """The text of whatever is cut off, or scrolls sideways."""
    return page.evaluate(TOO_WIDE)
