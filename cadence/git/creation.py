"""When a file was created. Unlike its other times, this stays the same through writes and moves."""

import os
import struct
import sys

# From statx(2), since Python's `stat` leaves this time out on Linux.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_ANSWER = struct.Struct("=I76xqI164x")  # Which fields were filled in, then the time's seconds and nanoseconds.


def creation_time(path: str) -> float | None:
    """None if the file has gone, or the system does not tell."""
    try:
        if sys.platform == "linux":
            return _from_statx(path)
        info = os.lstat(path)
    except (OSError, ImportError, AttributeError):  # Python may lack ctypes, and an old C library lacks statx.
        return None
    return info.st_ctime if os.name == "nt" else getattr(info, "st_birthtime", None)


def _from_statx(path: str) -> float | None:
    import ctypes  # It is slow to import, and most events find no new file.

    answer = ctypes.create_string_buffer(_ANSWER.size)
    if ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer) != 0:
        return None
    filled_in, seconds, nanoseconds = _ANSWER.unpack(answer.raw)
    has_time = filled_in & _STATX_BTIME and seconds > 0
    return seconds + nanoseconds / 1e9 if has_time else None
