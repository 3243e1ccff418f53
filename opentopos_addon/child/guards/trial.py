"""Proving a boundary by trying to cross it."""

import socket
from contextlib import suppress
from pathlib import Path

CONNECT_SECONDS = 0.3  # an AppContainer's connection is dropped without an answer; an allowed one is made at once


class Trial:
    """Aims at a file and a loopback port of the runner's. Make it before the boundary goes up."""

    def __init__(self, file: Path, port: int | None) -> None:
        self._file, self._port = file, port
        socket.socket().close()  # loads the system's socket library, lest its absence pass for a refusal

    def run(self, network: bool = True) -> None:
        """Raises OSError, naming what was still possible."""
        possible = []
        with suppress(OSError):
            self._file.read_bytes()
            possible.append("read a private file")
        if network:
            with suppress(OSError), socket.socket() as connection:
                connection.settimeout(CONNECT_SECONDS)
                connection.connect(("127.0.0.1", self._port))
                possible.append("open a connection")
        if possible:
            raise OSError(f"a trial could still {' and '.join(possible)}")
