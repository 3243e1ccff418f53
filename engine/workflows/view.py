"""`view`: serve the asset to a browser on this computer, until cancelled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..substrate.errors import InputError
from ..tools.exports.model import model_of
from .check import measuring
from .host import Host

LOOPBACK = "127.0.0.1"


def view(directory: Path, port: int, options: dict[str, Any], host: Host, on_ready: Callable[[str], None]) -> None:
    """`on_ready` is given the page's address. If the port is taken, the next free one is used."""
    if not 0 < port < 65536:
        raise InputError(f"--port must be between 1 and 65535, not {port}.")
    try:
        import viser

        from ..tools.exports.viewer import Viewer
    except ImportError as error:
        raise InputError(f"`view` needs viser: install the extra `opentopos[view]` ({error})") from None
    with measuring(directory, options, host) as (workspace, _, inspector, _):
        assembled = inspector.assemble()
        if not assembled.assembly.meshes:
            raise InputError(f"{directory}: {assembled.errors[0].message}")
        model = model_of(workspace, assembled.assembly)
    server = viser.ViserServer(LOOPBACK, port, model.name, verbose=False)
    try:
        Viewer(server, workspace, model)
        on_ready(f"http://{LOOPBACK}:{server.get_port()}")
        while not host.cancel.wait(0.2):  # on Windows, an endless wait is deaf to Ctrl-C
            pass
    finally:
        server.stop()
