"""The three ways in which work ends early. Every message is written for the user."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Bad input or set-up: the command ends with status 2."""


class TaskError(Exception):
    """One task failed. What depends on it is skipped, and the rest of the run goes on."""


class Stopped(Exception):
    """The run can't go on for now, but can be resumed: status 3."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


@contextmanager
def explaining_file_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Stopped("disk", "The disk is full. Free some space, then go on: nothing is lost.") from None
        raise InputError(f"{error.filename or folder}: {error.strerror or error}") from error
