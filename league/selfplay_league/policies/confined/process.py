"""The parent's handle on a confined process, which may say anything or nothing."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from selfplay_league.core.errors import Unavailable
from selfplay_league.core.processes import kill_process_group
from selfplay_league.core.records import Record
from selfplay_league.policies.confined import libraries
from selfplay_league.policies.confined.frames import LENGTHS, frame
from selfplay_league.policies.confined.memory import limit_memory
from selfplay_league.policies.confined.scratch import (
    FILE_BYTES,
    FOLDER_BYTES,
    FOLDER_FILES,
    Scratch,
)
from selfplay_league.policies.confined.stopwatch import LOOK_SECONDS, Stopwatch

_HEADER_BYTES = 2**16
_OUTPUT_BYTES = 2**13
_CHUNK_BYTES = 2**16
_WATCH_SECONDS = 0.1
_LOCKDOWN_SECONDS = 180  # with torch's import, which can be slow on a shared disk
_LAST_WORDS_SECONDS = 1

# The package's folder may be a checkout, so it is on the path only for the first import.
_PROGRAM = """
import sys
sys.path.append(sys.argv[1])
import selfplay_league
sys.path[-1:] = sys.argv[3:]
from selfplay_league.policies.confined.child.main import main
main(sys.argv[2])
"""
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
    "OMP_THREAD_LIMIT": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "PYTHONHASHSEED": "0",  # or the order of a set would differ in a replay
    "PYTHONUTF8": "1",
    "USER": "submission",
}


class Reply(Record):
    error: str | None = None
    remembers: bool = False
    """Whether the policy holds something about its matches that would die with the process."""


class Ended(Exception):
    """The process is of no more use, and has been killed. The message follows "it"."""


class ConfinedProcess:
    """Runs only while it is being waited for, and dies with the thread that started it.

    The modules in `imports` load before `memory_mb` starts to count.
    Raises `Unavailable` if this machine cannot confine it.
    """

    def __init__(self, memory_mb: int, imports: Sequence[str] = ()) -> None:
        if sys.platform != "linux":
            raise Unavailable(f"confinement needs Linux, and this is {sys.platform}")
        self._output = b""
        self._watched = time.monotonic()
        self.ended = False
        self._scratch = Scratch()
        self.folder = self._scratch.path
        try:
            self._process = self._start()
        except OSError as error:
            self._scratch.remove()
            raise Unavailable(f"cannot start a confined process: {error}") from None
        streams = self._process.stdin, self._process.stdout, self._process.stderr
        self._pipes = [pipe for pipe in streams if pipe]
        self._requests, self._replies, self._prints = (pipe.fileno() for pipe in self._pipes)
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
        self.pid = self._process.pid
        # No submitted code has been sent yet, so this one reply can be believed.
        try:
            self.stopwatch = Stopwatch(self.pid)
            opening = {"do": "lock down", "imports": list(imports)}
            refusal = self.ask(opening, b"", _LOCKDOWN_SECONDS)[0].error
            if not refusal:
                limit_memory(self.pid, memory_mb)
        except OSError as error:
            refusal = f"cannot limit the confined process's memory or time: {error}"
        except Ended as ended:
            refusal = f"the confined process {ended}: {self.output()[-500:].strip()}"
        if refusal:
            self.close()
            raise Unavailable(refusal)

    def _start(self) -> subprocess.Popen[bytes]:
        rules = {
            "parent": os.getpid(),
            "readable": list(map(str, libraries.readable())),
            "writable": str(self.folder),
            "file_bytes": FILE_BYTES,
        }
        # With -S, no .pth file runs or puts a checkout on the path.
        python = [sys.executable, "-S", "-P", "-B", "-u", "-X", "faulthandler", "-c", _PROGRAM]
        homes = dict.fromkeys(("HOME", "TMPDIR", "TORCHINDUCTOR_CACHE_DIR"), str(self.folder))
        return subprocess.Popen(
            [*python, libraries.PACKAGE.parent, json.dumps(rules), *libraries.site_folders()],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.folder,
            env=_ENVIRONMENT | homes,
            start_new_session=True,  # no terminal, and no Ctrl-C
        )

    def ask(
        self,
        header: Mapping[str, Any],
        body: bytes,
        seconds: float,
        reply_bytes: int = 0,
        clock: Callable[[], float] = time.monotonic,
    ) -> tuple[Reply, bytes]:
        """The reply and its body, which has exactly `reply_bytes` unless it reports an error.

        It has `seconds` by the `clock`.
        """
        try:
            self._process.send_signal(signal.SIGCONT)
            self.stopwatch.resume()
            text, data = self._exchange(frame(header, body), seconds, reply_bytes, clock)
            self._process.send_signal(signal.SIGSTOP)
            self._watch()
            with suppress(ValidationError):
                reply = Reply.model_validate_json(text)
                if reply.error or len(data) == reply_bytes:
                    return reply, data
            raise Ended("sent a reply that makes no sense")
        except BaseException:
            self.close()
            raise

    def _exchange(
        self, request: bytes, seconds: float, most: int, clock: Callable[[], float]
    ) -> tuple[bytes, bytes]:
        """Never blocks: the child may stop reading, print without end, or send half a reply."""
        deadline = clock() + seconds
        unsent = memoryview(request)
        received = bytearray()
        poll = select.poll()
        poll.register(self._requests, select.POLLOUT)
        poll.register(self._replies, select.POLLIN)
        poll.register(self._prints, select.POLLIN)
        while True:
            left = deadline - clock()
            for pipe, _ in poll.poll(1000 * min(max(left, 0), LOOK_SECONDS)):
                if pipe == self._requests:
                    try:
                        unsent = unsent[os.write(pipe, unsent) :]
                    except BrokenPipeError:
                        raise Ended(self._cause_of_death()) from None
                    if not unsent:
                        poll.unregister(pipe)
                elif pipe == self._prints:
                    if not self._listen():
                        poll.unregister(pipe)
                elif chunk := os.read(pipe, _CHUNK_BYTES):
                    received += chunk
                else:
                    raise Ended(self._cause_of_death())
            if len(received) >= LENGTHS.size:
                header, body = LENGTHS.unpack_from(received)
                start = LENGTHS.size + header
                if header > _HEADER_BYTES or body > most or len(received) > start + body or unsent:
                    raise Ended("sent a reply that makes no sense")
                if len(received) == start + body:
                    return bytes(received[LENGTHS.size : start]), bytes(received[start:])
            if left <= 0:
                self._process.send_signal(signal.SIGABRT)  # which prints where it is stuck
                self._cause_of_death()
                raise Ended(f"took longer than its limit of {seconds:g} s")
            self.stopwatch.look(waits_for_us=lambda: bool(poll.poll(0)))
            self._watch()

    def _watch(self) -> None:
        if time.monotonic() - self._watched >= _WATCH_SECONDS:
            self._watched = time.monotonic()
            if self._scratch.overfull(self.pid):
                limit = f"{FOLDER_BYTES // 2**20} MB or {FOLDER_FILES} files"
                raise Ended(f"put more than {limit} in its temporary folder")

    def _listen(self) -> bool:
        chunk = b""
        with suppress(BlockingIOError):
            chunk = os.read(self._prints, _CHUNK_BYTES)
        self._output = (self._output + chunk)[-_OUTPUT_BYTES:]
        return bool(chunk)

    def _cause_of_death(self) -> str:
        try:
            code = self._process.wait(_LAST_WORDS_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its pipe"
        if code == -signal.SIGKILL:
            return "was killed, perhaps because the machine ran out of memory"
        return f"crashed ({signal.strsignal(-code)})" if code < 0 else f"exited with {code}"

    def output(self) -> str:
        """The end of what it has printed."""
        return self._output.decode(errors="replace")

    def close(self) -> None:
        if self.ended:
            return
        self.ended = True
        kill_process_group(self._process)
        while self._listen():
            pass
        for pipe in self._pipes:
            pipe.close()
        self._scratch.remove()
