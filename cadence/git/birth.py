"""When a file was made. Unlike its other times, this stays the same through writes and moves."""

import os
import struct
import sys

# From statx(2), since Python's `stat` leaves this time out on Linux.
_CURRENT_FOLDER, _NO_FOLLOW, _BIRTH_TIME = -100, 0x100, 0x800
_ANSWER = struct.Struct("=I76xqI164x")  # The fields that were filled in, then the birth's seconds and nanoseconds.


def born(path: str) -> float | None:
    """None if the file has gone, or its disk keeps no such time."""
    if sys.platform == "linux":
        return _born_on_linux(path)
    try:
        info = os.lstat(path)
    except OSError:
        return None
    return info.st_ctime if os.name == "nt" else getattr(info, "st_birthtime", None)


def _born_on_linux(path: str) -> float | None:
    import ctypes  # It is slow to import, and most events find no new file.

    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(_ANSWER.size)
    if statx is None or statx(_CURRENT_FOLDER, os.fsencode(path), _NO_FOLLOW, _BIRTH_TIME, answer) != 0:
        return None
    filled_in, seconds, nanoseconds = _ANSWER.unpack(answer.raw)
    return seconds + nanoseconds / 1e9 if filled_in & _BIRTH_TIME and seconds else None
