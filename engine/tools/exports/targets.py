"""What `export --for` can write. A new target is a function of a Shipment, and a line in TARGETS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...asset.assembly import Assembly
from ...substrate.blender import Blender
from ...substrate.workspace import Workspace
from .game.game_export import export_game
from .model import Model, model_of
from .pybullet_urdf import export_for_pybullet
from .reduction import within_budget
from .robosuite_object import export_for_robosuite
from .ros_package import export_ros_package
from .stamps import Export


@dataclass(frozen=True)
class Shipment:
    workspace: Workspace  # for its cache and textures; nothing else in it may be written
    assembly: Assembly  # with every part built
    blender: Blender  # starts a child only when it is called
    folder: Path  # the user's: replace files of the same names, and delete nothing
    triangles: int | None  # a budget for the visible meshes


def _simulated(write: Callable[[Workspace, Model, Path], Export]) -> Callable[[Shipment], Export]:
    def export(shipment: Shipment) -> Export:
        model = model_of(shipment.workspace, shipment.assembly)
        if shipment.triangles:
            model = within_budget(shipment.blender, shipment.workspace, model, shipment.triangles)
        return write(shipment.workspace, model, shipment.folder)

    return export


def _game(shipment: Shipment) -> Export:
    return export_game(shipment.blender, shipment.workspace, shipment.assembly, shipment.folder, shipment.triangles)


TARGETS: dict[str, Callable[[Shipment], Export]] = {
    "game": _game,
    "ros2": _simulated(export_ros_package),
    "robosuite": _simulated(export_for_robosuite),
    "pybullet": _simulated(export_for_pybullet),
}
