"""Where this user's caches and state are kept."""

from pathlib import Path

from platformdirs.unix import Unix

# The XDG layout on macOS too, where platformdirs would choose ~/Library: users' files are here.
_FOLDERS = Unix("selfplay")


def cache_folder() -> Path:
    return _FOLDERS.user_cache_path


def state_folder() -> Path:
    return _FOLDERS.user_state_path
