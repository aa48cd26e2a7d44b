"""Programs that a test or a benchmark starts. Free of pytest, which Waterworld's Python lacks."""

import signal
import subprocess
from contextlib import suppress

import psutil

from tests.support.waiting import until


class Process:
    """A program that we started, and may signal, with its output in a file."""

    def __init__(self, command, log, **popen):
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **popen,
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def family(self):
        """It and its descendants."""
        try:
            head = psutil.Process(self.popen.pid)
            return [head, *head.children(recursive=True)] if self.popen.poll() is None else []
        except psutil.NoSuchProcess:
            return []

    def cpu_seconds(self):
        """Of its family, with the children that have ended."""
        total = 0
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                total += sum(member.cpu_times()[:4])
        return total

    def signal_all(self, number):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.popen.wait()

    def await_(self, condition, what):
        def check():
            assert self.popen.poll() is None, f"it ended before {what}:\n{self.output()[-3000:]}"
            return condition()

        return until(check, what)


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
