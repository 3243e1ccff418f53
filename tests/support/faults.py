"""Small mechanisms whose faults are known by construction. Sizes are in millimetres, and angles in radians."""

import numpy as np
from opentopos.engine.asset.design import Placement
from opentopos.engine.asset.instances import placement_matrix
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.solids import arrays_of
from opentopos.tests.support import mechanisms
from opentopos.tests.support.mechanisms import assemble, joint

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)


def metres(millimetres):
    return tuple(np.divide(millimetres, 1000).tolist())


def box(low, high):
    return mechanisms.box(metres(low), metres(high))


def rod(start, end, radius, segments=32):
    return mechanisms.cylinder(metres(start), metres(end), radius / 1000, segments)


def sheet(*corners):
    """One open quad."""
    return Mesh.flat_shaded(np.divide(corners, 1000), [[0, 1, 2], [0, 2, 3]])


def loose(*solids):
    """One mesh of several shells, as scripts make them."""
    arrays = [arrays_of(solid) for solid in solids]
    offsets = np.cumsum([0] + [len(vertices) for vertices, _ in arrays])
    triangles = [faces + offset for (_, faces), offset in zip(arrays, offsets, strict=False)]
    return Mesh.flat_shaded(np.concatenate([vertices for vertices, _ in arrays]), np.concatenate(triangles))


def slide(child, axis, limit, parent="Base", **more):
    return joint(f"{child.lower()}_slide", parent, child, "prismatic", (0, 0, 0), axis, metres(limit), **more)


def hinge(child, origin, axis, limit=None, parent="Base", **more):
    kind = "revolute" if limit else "continuous"
    return joint(f"{child.lower()}_hinge", parent, child, kind, metres(origin), axis, limit, **more)


def fixed(child, parent="Base"):
    return joint(f"{child.lower()}_mount", parent, child)


def asset(shapes, *joints, turned=None, **fields):
    """`turned` is Euler angles in degrees for the whole asset, so that nothing lines up with the axes."""
    if turned:
        matrix = placement_matrix(Placement(rotation_euler=tuple(np.radians(turned))))
        rotation = matrix[:3, :3]
        meshes = {name: s if isinstance(s, Mesh) else mechanisms.mesh_of(s) for name, s in shapes.items()}
        shapes = {name: mesh.transformed(matrix) for name, mesh in meshes.items()}
        joints = [
            {**entry, **{key: (rotation @ entry[key]).tolist() for key in ("origin_xyz", "axis") if entry[key]}}
            for entry in joints
        ]
    return assemble("test", shapes, list(joints), **{"mounting": "wall", **fields})


FLOOR = box((-400, -400, -10), (400, 400, 0))


def codes(findings, severity="error"):
    return sorted(finding.code for finding in findings if finding.severity == severity)
