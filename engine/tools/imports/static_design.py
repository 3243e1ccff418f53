"""Pieces as an asset that doesn't move yet: in metres, upright, and a part each."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...asset.design import MAX_METRES, MAX_PARTS, default_joint_name
from ...asset.overriding import box_fields
from ...geometry.bounds import bounds_around, bounds_gaps
from ...substrate.errors import InputError
from ..exports.frames import Y_UP
from .imported import Imported, MeshFile, Piece, design_names, mounting_of

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
# Of the longest side, in the file's numbers.
SURELY_METRES = 5.0
SURELY_MILLIMETRES = 20.0  # in an STL, which CAD programs and slicers take so
MOST_AS_STATED = 100.0


def settled(path: Path, file: MeshFile, units: str | None, up: str | None) -> tuple[list[Piece], str]:
    """The pieces in metres with Z up, and a sentence on how they were taken. Asks where the units are in doubt."""
    size = float(np.ptp(bounds_around(np.array([piece.mesh.bounds for piece in file.pieces])), axis=0).max())
    if units is None and size <= (MOST_AS_STATED if file.is_in_metres else SURELY_METRES):
        units = "m"
    elif units is None and path.suffix.lower() == ".stl" and size >= SURELY_MILLIMETRES:
        units = "mm"
    elif units is None:
        choices = ", ".join(f"{name} for {size * factor:.3g} m" for name, factor in UNITS.items())
        raise InputError(f"{path} is {size:.4g} units long. Say which units it is in (--units): {choices}.")
    matrix, up = np.eye(4), up or file.up
    matrix[:3, :3] = UNITS[units] * (Y_UP.T if up == "y" else np.eye(3))
    pieces = [replace(piece, mesh=piece.mesh.transformed(matrix)) for piece in file.pieces]
    bounds = bounds_around(np.array([piece.mesh.bounds for piece in pieces]))
    if (reach := np.abs(bounds).max()) > MAX_METRES:
        raise InputError(f"{path}: in {units}, it reaches {reach:,.0f} m from the origin; the limit is {MAX_METRES:g}.")
    width, depth, height = np.ptp(bounds, axis=0)
    sides = f"{width:.3g} m wide, {depth:.3g} m deep and {height:.3g} m high"
    return pieces, f"Read in {units} with {up.upper()} up, it is {sides}. --units and --up change that."


def static_design(name: str, pieces: Sequence[Piece]) -> Imported:
    """Each piece is fixed to its parent, or else to the nearest piece that is joined already."""
    if len(pieces) > MAX_PARTS:
        raise InputError(f"{name} has {len(pieces):,} objects; the limit is {MAX_PARTS}. Join some of them.")
    wanted, parents = [piece.name for piece in pieces], _parents(pieces)
    names = design_names(wanted)
    every = design_names([*names, *(default_joint_name(names[child]) for child in parents)])
    design: dict[str, Any] = {
        "robot_name": name[:200],
        **mounting_of(piece.mesh for piece in pieces),
        "parts": [{"name": one, **box_fields(piece.mesh.bounds)} for one, piece in zip(names, pieces, strict=True)],
        "joints": [
            {"name": joint, "parent": names[parent], "child": names[child], "type": "fixed"}
            for joint, (child, parent) in zip(every[len(names) :], parents.items(), strict=True)
        ],
    }
    renamed = ((one, own) for one, own in zip(names, wanted, strict=True) if one != own and wanted.count(own) == 1)
    if aliases := {one: own[:200] for one, own in renamed if own and own.isprintable()}:
        design["aliases"] = aliases
    return Imported(design, {one: piece.mesh for one, piece in zip(names, pieces, strict=True)})


def _parents(pieces: Sequence[Piece]) -> dict[int, int]:
    """A tree of the shortest gaps, from the largest piece that has no parent. Of those that touch, the larger wins."""
    bounds = np.array([piece.mesh.bounds for piece in pieces])
    sizes = np.linalg.norm(np.ptp(bounds, axis=1), axis=1)
    costs = np.maximum(bounds_gaps(bounds[:, None], bounds), 1e-3) - 1e-6 * sizes / max(sizes.max(), 1e-9)
    for index, piece in enumerate(pieces):
        if piece.parent is not None:
            costs[index], costs[index, piece.parent] = np.inf, -1
    tops = [index for index, piece in enumerate(pieces) if piece.parent is None]
    is_joined, parents = np.arange(len(pieces)) == max(tops, key=sizes.__getitem__), {}
    while not is_joined.all():
        child, parent = divmod(int(np.where(~is_joined[:, None] & is_joined, costs, np.inf).argmin()), len(pieces))
        parents[child], is_joined[child] = parent, True
    return parents
