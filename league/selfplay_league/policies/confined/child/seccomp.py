"""The system calls that confined code may make. Every other one fails with EPERM."""

import errno
import fcntl
import os
import termios
from typing import Any

import pyseccomp  # type: ignore[import-untyped]

# Nothing here makes a socket, a process or a thread, reaches another process, or changes a file's
# mode, owner or times. Landlock judges the calls that name a file.
_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2
    fstat stat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat
    getcwd chdir getdents64 mkdir mkdirat unlink unlinkat rename renameat renameat2 ftruncate
    fsync fdatasync umask poll ppoll select pselect6
    brk mmap munmap mremap mprotect madvise futex
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group
    clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep
    getpid getppid gettid getuid geteuid getgid getegid getrandom getrusage getrlimit
    uname sysinfo sched_getaffinity sched_yield getcpu
"""
# Not F_SETOWN, with which a descriptor would send signals to any process.
_FCNTLS = ("F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL")


def restrict_calls() -> None:
    """A call under another architecture's numbers kills the process."""
    calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: Any) -> None:
        number = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name)
        if number >= 0:  # arm64 lacks the older calls
            calls.add_rule(pyseccomp.ALLOW, number, *conditions)

    def equal(argument: int, value: int) -> Any:
        return pyseccomp.Arg(argument, pyseccomp.EQ, value)

    for name in _ALLOWED.split():
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file be emptied by opening it for anything but writing.
        for mask, value in (
            (os.O_TRUNC, 0),
            (os.O_ACCMODE, os.O_WRONLY),
            (os.O_ACCMODE, os.O_RDWR),
        ):
            allow(name, pyseccomp.Arg(flags, pyseccomp.MASKED_EQ, mask, value))
    for name in _FCNTLS:
        allow("fcntl", equal(1, getattr(fcntl, name)))
    for request in (termios.FIOCLEX, termios.FIONCLEX):
        allow("ioctl", equal(1, request))
    for name in ("kill", "tgkill"):
        allow(name, equal(0, os.getpid()))
    allow("prlimit64", equal(0, 0), equal(2, 0))  # reading its own limits
    calls.load()
