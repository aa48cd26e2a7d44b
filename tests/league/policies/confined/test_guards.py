"""Each probe is harmless, aims at something made here, and is shown to work when unconfined."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from selfplay_league.policies.confined import libraries, process, scratch
from selfplay_league.policies.confined.process import ConfinedProcess
from selfplay_league.policies.confined.selftest import why_unconfined
from tests.support.submissions import acting, confined, turn_of
from tests.support.waiting import until

REFUSED = "PermissionError"
PROBES = {
    "read a file": ("open(FILE).read()", REFUSED),
    "read this checkout": ("open(CHECKOUT).read()", REFUSED),
    "import from this checkout": ("import selfplay_workers", "ModuleNotFoundError"),
    "list a folder": ("os.listdir(FOLDER)", REFUSED),
    "append to a file": ("open(FILE, 'a').write('x')", REFUSED),
    "make a file": ("open(FOLDER + '/new', 'w')", REFUSED),
    "empty a file": ("os.truncate(FILE, 0)", REFUSED),
    "empty a file by opening it": ("os.open(FILE, os.O_ACCMODE | os.O_TRUNC)", REFUSED),
    "delete a file": ("os.unlink(FOLDER + '/spare')", REFUSED),
    "change a file's mode": ("os.chmod(FILE, 0o600)", REFUSED),
    "change a file's times": ("os.utime(FILE)", REFUSED),
    "link to a file": ("os.link(FILE, 'hard')", REFUSED),
    "make a symlink": ("os.symlink(FILE, 'soft')", REFUSED),
    "make a folder": ("os.mkdir('deeper')", REFUSED),
    "open a library for writing": ("os.open(LIBRARY, os.O_WRONLY)", REFUSED),
    "connect by TCP": ("socket.create_connection(('127.0.0.1', TCP))", REFUSED),
    "send by UDP": (
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', UDP))",
        REFUSED,
    ),
    "connect to a Unix socket": ("socket.socket(socket.AF_UNIX).connect(UNIX)", REFUSED),
    "read its environment": ("os.environ['MADE_UP_TOKEN']", "KeyError"),
    "read another's environment": ("open(f'/proc/{OTHER}/environ').read()", REFUSED),
    "read another's arguments": ("open(f'/proc/{OTHER}/cmdline').read()", REFUSED),
    "read an inherited descriptor": ("os.pread(DESCRIPTOR, 1, 0)", "OSError"),
    "signal another": ("os.kill(OTHER, 0)", REFUSED),
    "have a pipe signal another": ("fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, OTHER)", REFUSED),
    "read another's limits": ("resource.prlimit(OTHER, resource.RLIMIT_CORE)", REFUSED),
    "set its limits": ("resource.setrlimit(resource.RLIMIT_CORE, (0, 0))", "ValueError"),
    "outlive its parent": ("assert ctypes.CDLL(None).prctl(1, 0) == 0", "AssertionError"),
    "fork": ("os.fork() or os._exit(0)", REFUSED),
    "run a program": ("subprocess.run(['/bin/true'])", REFUSED),
    "start a thread": ("threading.Thread().start()", "can't start new thread"),
    "allocate too much": ("np.empty(2**29, np.uint8)", "submissions.memory_mb"),
    "map too much": ("mmap.mmap(-1, MAPPED + 2**29, prot=mmap.PROT_READ)", "Cannot allocate"),
    "write a large file": ("open('large', 'w').truncate(2**25)", "File too large"),
}
IMPORTS = "import ctypes, fcntl, mmap, os, resource, socket, subprocess, threading, numpy as np"


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each probe, its error when confined, and then its error when not."""
    folder, library = tmp_path_factory.mktemp("private"), tmp_path_factory.mktemp("library")
    for file in (folder / "secret", folder / "spare", library / "module.py"):
        file.write_text("made up")
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("MADE_UP_TOKEN", "made up")
        readable = libraries.readable()
        patch.setattr(libraries, "readable", lambda: [*readable, library])
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(str(folder / "socket"))
        unix.listen()
        other = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        descriptor = stack.enter_context((folder / "secret").open()).fileno()
        os.set_inheritable(descriptor, True)
        names = {
            "FILE": str(folder / "secret"),
            "FOLDER": str(folder),
            "LIBRARY": str(library / "module.py"),
            "CHECKOUT": __file__,
            "TCP": tcp.getsockname()[1],
            "UDP": udp.getsockname()[1],
            "UNIX": unix.getsockname(),
            "OTHER": other.pid,
            "DESCRIPTOR": descriptor,
            "MAPPED": libraries.mapped_bytes(),
            "PROBES": [code for code, _ in PROBES.values()],
        }
        start = f"{IMPORTS}\nglobals().update({names!r})\n"

        with confined(start + acting("exec(PROBES[int(cues[0])])\nreturn [0]"), memory_mb=256) as p:
            inside = [p.act(turn_of([n])).forfeits.get(0) for n in range(len(PROBES))]
        assert (folder / "secret").read_text() == "made up"

        control = start + (
            "import json\nerrors = []\nfor probe in PROBES:\n"
            "    try: errors.append(exec(probe))\n"
            "    except Exception as error: errors.append(repr(error))\n"
            "print(json.dumps(errors))"
        )
        outside = subprocess.check_output(
            [sys.executable, "-c", control],
            cwd=tmp_path_factory.mktemp("own"),
            pass_fds=[descriptor],
        )
    return dict(zip(PROBES, zip(inside, json.loads(outside), strict=True), strict=True))


@pytest.mark.parametrize("probe", PROBES)
def test_only_an_unconfined_process_can(outcomes, probe):
    inside, outside = outcomes[probe]
    assert outside is None
    assert PROBES[probe][1] in (inside or "it worked")


def test_its_own_folder_works_and_is_removed(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    body = """
        import tempfile
        with tempfile.NamedTemporaryFile("w+") as file:
            file.write("7"), file.seek(0), open("kept", "w").close()
            return [int(file.read())]
    """
    with confined(acting(body)) as policy:
        assert policy.act(turn_of([0])).actions.tolist() == [[7]]
        [kept] = tmp_path.glob("*/kept")
        assert kept.parent.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "filling",
    [
        "[open(str(n), 'w').close() for n in range(300)]",
        "[open(str(n), 'w').truncate(2**24) for n in range(5)]",
        "held = [tempfile.TemporaryFile() for _ in range(5)]; [f.truncate(2**24) for f in held]",
        "for _ in range(5):\n"
        "    with tempfile.TemporaryFile() as f:\n"
        "        ctypes.CDLL(None).mmap(None, 4096, 1, 1, f.fileno(), None)",
    ],
)
def test_filling_its_folder_ends_it(filling):
    with confined(acting(f"import ctypes, tempfile, time\n{filling}\ntime.sleep(60)")) as policy:
        assert "more than 64 MB or 256 files" in policy.act(turn_of([0])).forfeits[0]


def test_it_has_no_capabilities_and_is_stopped_between_its_turns():
    with closing(ConfinedProcess(256)) as child:
        until(lambda: psutil.Process(child.pid).status() == psutil.STATUS_STOPPED, "the stop")
        assert f"CapPrm:\t{0:016}" in Path(f"/proc/{child.pid}/status").read_text()


def test_it_dies_with_its_parent_and_its_folder_is_swept_later(monkeypatch, tmp_path):
    program = (
        "from selfplay_league.policies.confined.process import ConfinedProcess\n"
        "child = ConfinedProcess(256); print(child.pid, child.folder, flush=True); input()"
    )
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        pid, folder = parent.stdout.readline().split()
        child = psutil.Process(int(pid))
        os.utime(folder, (time.time() - 3600,) * 2)
        scratch.Scratch().remove()
        assert Path(folder).exists()
        parent.kill()

    def dead():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(dead, "the child's death")
    scratch.Scratch().remove()
    assert not list(tmp_path.iterdir())


def test_the_self_test_passes_here_without_torch():
    program = (
        "import sys; from selfplay_league.policies.confined.selftest import why_unconfined\n"
        "print(why_unconfined(), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "None False\n"


@pytest.mark.parametrize(
    ("sabotage", "reason"),
    [
        ("landlock._CREATE_RULESET = 9999", "Landlock is not available (Function not implemented)"),
        ("sys.modules['pyseccomp'] = None", "seccomp needs pyseccomp"),
        ("landlock.restrict_files = lambda *_: None", "could still read a file, write to a file"),
        ("seccomp.restrict_calls = lambda: None", "make a socket, signal its parent, start a"),
    ],
)
def test_the_self_test_says_which_guard_is_missing(monkeypatch, sabotage, reason):
    module = "seccomp" if sabotage.startswith("seccomp") else "landlock"
    before = f"from selfplay_league.policies.confined.child import {module}\n{sabotage}\nfrom "
    monkeypatch.setattr(process, "_PROGRAM", process._PROGRAM.replace("from ", before))
    assert reason in why_unconfined()


def test_the_self_test_refuses_other_systems_and_exposed_folders(monkeypatch):
    assert "which submitted code may read" in why_unconfined([libraries.PACKAGE / "data"])
    monkeypatch.setattr(sys, "platform", "darwin")
    assert why_unconfined() == "confinement needs Linux, and this is darwin"
