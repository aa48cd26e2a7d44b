import multiprocessing
import select
import signal
import subprocess
import sys
import time

import psutil

from selfplay_league.core.processes import kill_process, kill_process_group


def test_a_killed_process_is_reaped():
    child = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(600,))
    child.start()
    kill_process(child)
    assert not psutil.pid_exists(child.pid)
    assert child.exitcode == -signal.SIGKILL


def test_killing_a_group_ends_what_its_leader_started():
    command = ["sh", "-c", "sleep 600 & echo started; wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as leader:
        assert leader.stdout.readline() == b"started\n"
        kill_process_group(leader)
        assert leader.returncode == -signal.SIGKILL
        # The pipe ends only once `sleep`, which holds it too, has gone.
        assert select.select([leader.stdout], [], [], 60)[0]
        assert leader.stdout.read() == b""


def test_a_leader_that_has_exited_keeps_its_status():
    command = ["sh", "-c", "exit 3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as leader:
        leader.stdout.read()
        kill_process_group(leader)
        assert leader.returncode == 3


def test_importing_it_loads_nothing_that_starts_processes():
    program = "import sys, selfplay_league.core.processes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "selfplay_league.core.processes" in loaded
    assert not {"subprocess", "multiprocessing"} & set(loaded)
