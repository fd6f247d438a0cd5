"""Turns whatever a command raises into a message and an exit code."""

import errno
import os
import signal
import traceback
from collections.abc import Callable
from enum import IntEnum
from functools import wraps

import typer

from gdrun.errors import ClusterError, InputError
lazy from gdrun.report.terminal.screen import Screen


class Exit(IntEnum):
    OK = 0
    FAILED_CHECK = 1
    BAD_INPUT = 2
    DIVERGED = 3
    FAULT = 4


class Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


def raise_signalled(number: int, frame: object) -> None:
    raise Signalled(number)


def tell(label: str, message: str, style: str) -> None:
    Screen(errors=True).say(message, label=f"{label}:", label_style=style)


def warn(*messages: str) -> None:
    for message in messages:
        tell("warning", message, "bold yellow")


def guarded[**Arguments](command: Callable[Arguments, int | None]) -> Callable[Arguments, None]:
    @wraps(command)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, raise_signalled)
        try:
            code = command(*arguments, **options) or Exit.OK
        except Signalled as signalled:
            code = signalled.exit_code
        except Exception as error:
            code, message = explain(error)
            if os.environ.get("GDRUN_DEBUG"):
                traceback.print_exc()
            tell("error", message, "bold red")
        raise typer.Exit(int(code))

    return run


def explain(error: Exception) -> tuple[Exit, str]:
    if isinstance(error, InputError):
        return Exit.BAD_INPUT, str(error)
    if isinstance(error, MemoryError):
        return (
            Exit.BAD_INPUT,
            f"This needs more memory than is available. {error}. Use less data, or record fewer rows.",
        )
    if isinstance(error, ClusterError):
        return Exit.FAULT, str(error)
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space, or write elsewhere." if is_full else "Choose a place that can be written to."
        return Exit.FAULT, f"{error.strerror or error}{where}. {fix}"
    return (
        Exit.FAULT,
        f"{type(error).__name__}: {error}\nThis is a bug. Set GDRUN_DEBUG=1 to see where it happened.",
    )
