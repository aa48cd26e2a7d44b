from tests.support.fleet import Fleet

SLOW_CHILDREN = """
import sys, time
if "--multiprocessing-fork" in sys.orig_argv:
    time.sleep(6)
"""


def test_api_processes_that_are_slow_to_start_are_waited_for(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SLOW_CHILDREN)
    with Fleet(tmp_path, workers=0, PYTHONPATH=str(tmp_path)) as fleet:
        assert fleet.client.leagues() == []
