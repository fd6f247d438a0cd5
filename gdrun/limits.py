"""Refuses work that cannot fit in memory before any of it is allocated."""

from gdrun.errors import InputError

_ALWAYS_FITS = 64 * 2**20


def require_memory(size: float, what: str, fix: str) -> None:
    """Raise `InputError` unless `size` more bytes are available."""
    if size < _ALWAYS_FITS:
        return
    import psutil

    available = psutil.virtual_memory().available
    if size > available:
        raise InputError(
            f"{what} needs {_in_units(size)} of memory, and {_in_units(available)} is available. {fix}"
        )


def _in_units(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
