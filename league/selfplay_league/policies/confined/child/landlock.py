"""Landlock, which decides what files a process may open. Its calls have one number everywhere."""

import ctypes
import os
import struct
from collections.abc import Iterable
from pathlib import Path

_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_PATH_BENEATH = 1

_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_REMOVE_FILE = 1 << 5
_MAKE_FILE = 1 << 8
_TRUNCATE = 1 << 14
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16}


def restrict_files(readable: Iterable[str], writable: str) -> None:
    """`writable` takes plain files only: no link to follow, and no tree too deep to remove."""
    try:
        version = _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError as error:
        raise OSError(
            f"Landlock is not available ({error.strerror}); it needs Linux 5.13 or later with "
            "landlock among its security modules, and a container that allows its calls"
        ) from None
    known = (1 << _RIGHTS_BY_VERSION[min(version, max(_RIGHTS_BY_VERSION))]) - 1
    rules = {}
    for path in readable:
        rules[path] = _READ_FILE
        if Path(path).is_dir():
            rules[path] |= _READ_DIR
    rules[os.devnull] = _READ_FILE | _WRITE_FILE | _TRUNCATE
    rules[writable] = rules[os.devnull] | _READ_DIR | _MAKE_FILE | _REMOVE_FILE

    ruleset = _call(_CREATE_RULESET, struct.pack("=Q", known), 8, 0)
    for path, rights in rules.items():
        descriptor = os.open(path, os.O_PATH)
        _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & known, descriptor), 0)
        os.close(descriptor)
    _call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
