"""The assembly's checks, on the game export's meshes."""

import tempfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.shells import capped
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports.game.decimation import DEFAULT_ERROR


def _shape(piece, error):
    """A frame is closed where its glass was, or the checks would take it for a sheet, in which nothing has a depth."""
    shape = piece.within(error).vertices, piece.within(error).triangles
    return capped(*shape)[:2] if piece.closed and piece.glazed else shape


def joint_faults(assembly, pieces, depth, error=DEFAULT_ERROR):
    """What the checks find deeper than `depth` on the decimated meshes, which still have their hidden faces."""

    class Lenient(Assembly):
        tolerance = max(depth, assembly.tolerance)

    meshes = {}
    for name in assembly.meshes:
        shapes = [_shape(piece, error) for piece in pieces if piece.instance == name]
        starts = np.cumsum([0, *(len(vertices) for vertices, _ in shapes)])
        triangles = np.concatenate([faces + starts[n] for n, (_, faces) in enumerate(shapes)])
        meshes[name] = Mesh.flat_shaded(np.concatenate([vertices for vertices, _ in shapes]), triangles)
    light = replace(Lenient(*(getattr(assembly, field.name) for field in fields(assembly))), meshes=meshes)
    with tempfile.TemporaryDirectory() as scratch:
        findings = check_assembly(Workspace(Path(scratch)), light)
    return [
        f.message.partition(" mm.")[0]
        for f in findings
        if f.code in ("overlap", "collision", "part_error", "unmeasured")
    ]
