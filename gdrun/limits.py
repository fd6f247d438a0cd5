"""Refuses work that cannot fit in memory before any of it is allocated."""

from contextlib import suppress
from pathlib import Path

lazy import psutil

from gdrun.errors import InputError

_ALWAYS_FITS = 64 * 2**20
_CONTAINER_CAP = Path("/sys/fs/cgroup/memory.max")


def require_memory(size: float, what: str, fix: str) -> None:
    """Raise `InputError` unless `size` more bytes are available."""
    if size < _ALWAYS_FITS:
        return
    available = _available()
    if size > available:
        raise InputError(
            f"{what} needs {_in_units(size)} of memory, and {_in_units(available)} is available. {fix}"
        )


def _available() -> int:
    """The machine's free memory, or less where `ulimit -v` or a container caps this process."""
    process, room = psutil.Process(), [psutil.virtual_memory().available]
    used = process.memory_info()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(cap - used.vms)
    with suppress(OSError, ValueError):  # no container, or one without a cap
        room.append(int(_CONTAINER_CAP.read_text()) - used.rss)
    return max(int(min(room)), 0)


def _in_units(size: float) -> str:
    if size < 1e9:
        return f"{size / 1e6:,.0f} MB"
    return f"{size / 1e9:,.1f} GB" if size < 1e12 else f"{size / 1e12:,.1f} TB"
