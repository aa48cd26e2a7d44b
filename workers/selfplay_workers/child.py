"""The supervisor's handle on the process that runs its jobs."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection

from selfplay_league.core.processes import kill_process_group
from selfplay_league.wire.work import LOG_CHARACTERS, Crashed, Refused
from selfplay_workers.messages import FromChild, ToChild
from selfplay_workers.replica_room import Interface

_MOST_ALARMS = 3
_IMPORT_SECONDS = 120  # torch may be on a cluster's shared disk
_TUNING = {
    "OMP_NUM_THREADS": "1",
    # A replica that loses the others raises, and can save. By default NCCL ends its process.
    "TORCH_NCCL_BLOCKING_WAIT": "1",
    # Or glibc hands each update's tensors back to the kernel, and the next faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}


def _environment(interface: Interface) -> dict[str, str]:
    # Neither tokens nor the broker's password are any of a job's business.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SELFPLAY_", "CELERY_"))
    }
    network = {
        "GLOO_SOCKET_IFNAME": interface.name,
        "NCCL_SOCKET_IFNAME": f"={interface.name}",  # without the sign, it is a prefix
    }
    return _TUNING | inherited | network


class Child:
    """Kept warm between jobs, since importing torch takes longer than most of them.

    It is a new program and not a fork, because CUDA cannot start after one.
    """

    def __init__(self, interface: Interface) -> None:
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        listener = socket.create_server((interface.address, 0), backlog=1024)
        self.rendezvous_port: int = listener.getsockname()[1]
        ours, theirs = socket.socketpair()
        self._alarms, wakeup = socket.socketpair()
        self._alarms.setblocking(False)
        wakeup.setblocking(False)
        self._unanswered_alarms = 0
        self._is_warm = False
        with theirs, wakeup, listener:
            descriptors = [theirs.fileno(), wakeup.fileno(), listener.fileno()]
            python = [sys.executable, "-P", "-u", "-X", "faulthandler"]
            arguments = map(str, [*descriptors, os.getpid()])
            self._process = subprocess.Popen(
                [*python, "-m", "selfplay_workers.child_main", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=descriptors,
                env=_environment(interface),
                start_new_session=True,  # Ctrl-C reaches the supervisor alone
            )
        self._pipe = Connection(ours.detach())

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def seconds_to_start(self) -> float:
        """How much longer than usual its silence may last, because it may still be importing."""
        return 0 if self._is_warm else _IMPORT_SECONDS

    def send(self, message: ToChild) -> None:
        with suppress(OSError):  # `receive` reports a child that has died
            self._pipe.send_bytes(message.model_dump_json().encode())

    def ask_to_save(self) -> None:
        self.send(ToChild())

    def receive(self, timeout: float) -> FromChild | None:
        try:
            if not self._pipe.poll(timeout):
                if self.alive:
                    return self._if_hung()
                raise EOFError
            self._count_alarms()
            self._unanswered_alarms = 0
            self._is_warm = True
            return FromChild.model_validate_json(self._pipe.recv_bytes())
        except (EOFError, OSError):
            return FromChild(outcome=Crashed(error=self._cause_of_death()))

    def _if_hung(self) -> FromChild | None:
        """A game's time limit rings every second until Python gets to raise it."""
        self._count_alarms()
        if self._unanswered_alarms < _MOST_ALARMS:
            return None
        self._process.send_signal(signal.SIGABRT)  # which prints where it is stuck
        self._cause_of_death()
        error = "the game hung in native code for longer than play.step_seconds; see its log"
        return FromChild(outcome=Refused(error=error, input_at_fault=False))

    def _count_alarms(self) -> None:
        with suppress(BlockingIOError):
            self._unanswered_alarms += self._alarms.recv(1024).count(signal.SIGALRM)

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.kill()
        code = self._process.returncode
        if code == -signal.SIGKILL:
            return "the job's process was killed, perhaps for using too much memory"
        how = f"was ended by {signal.strsignal(-code)}" if code < 0 else f"exited with {code}"
        return f"the job's process {how}; see its log"

    def forget_output(self) -> None:
        self._output.truncate(0)

    def output(self) -> str:
        """The end of what the current job has printed."""
        descriptor = self._output.fileno()
        start = max(0, os.fstat(descriptor).st_size - LOG_CHARACTERS)
        data = os.pread(descriptor, LOG_CHARACTERS, start)
        return data.decode(errors="replace").replace("\0", "")

    def kill(self) -> None:
        kill_process_group(self._process)

    def close(self) -> None:
        self.kill()
        self._pipe.close()
        self._alarms.close()
        self._output.close()
