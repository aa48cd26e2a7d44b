import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.namespaces import OWN_NETWORK
from tests.support.servers import give_up


def test_replicas_on_workers_in_separate_network_namespaces(tmp_path):
    bridge = [*OWN_NETWORK, "ip", "link", "add", "name", "probe", "type", "bridge"]
    if not shutil.which("unshare") or subprocess.run(bridge).returncode:
        give_up("this machine cannot make network namespaces")
    tests = Path(__file__).with_name("replicas_apart.py")
    flags = ["-x", "--noconftest", "--durations=0", f"--basetemp={tmp_path}"]
    done = subprocess.run(
        [*OWN_NETWORK, sys.executable, "-m", "pytest", *flags, tests],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"CI": "1"},  # so that none of them is skipped
    )
    print(done.stdout)
    assert done.returncode == 0
