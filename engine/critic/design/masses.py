"""`mass`: a stated mass that the shape can't have, and a housing that would be weighed as solid metal."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from manifold3d import Manifold

from ...asset.assembly import Assembly
from ...asset.design import Part
from ...asset.finding import Finding
from ...asset.materials import material_for
from ...asset.phrases import kilograms, listing
from ...collision.box_layout import BoxLayout
from ...geometry.shells import area_vectors, signed_volume
from .design_finding import design_finding

# In kg/m³.
LEAD = 11_400
PACKED = 2_500  # a hollow that is filled with machinery, or with ballast
EMPTIEST = 0.05  # over a box: wire bent across it
METAL = 2_600

THINNEST_SKIN, THINNEST_CLOTH = 0.4, 0.02  # kg/m²
AGREEMENT = 0.05
SHEET = 0.004  # metres: a part that is thinner on average has been modelled hollow
BULKY = 0.08  # metres, along each side
_CAST = re.compile(r"\b(cast|forged|solid)\b")
_HOUSING = re.compile(r"hous|shell|cabinet|cas(e|ing)|enclos|body|chassis|tank|drum|tub\b|bin\b|cab\b|box|hood|cowl")


@dataclass(frozen=True)
class _Bounds:
    least: float
    most: float
    is_sheet: bool = False


def _bounds(assembly: Assembly, name: str) -> _Bounds:
    """From the mesh; or, far less tightly, from the box."""
    part, mesh = assembly.instances[name].part, assembly.meshes.get(name)
    materials = [material_for(assembly.design, part, region) for region in (mesh.region_names if mesh else ("",))]
    densities = [material.density for material in materials]
    if mesh is None:
        volume = float(np.maximum(part.world_extents, assembly.tolerance).prod())
        return _Bounds(0 if part.flexible else EMPTIEST * part.box.volume, max(LEAD, *densities) * volume)
    area = float(np.linalg.norm(area_vectors(mesh.vertices, mesh.triangles), axis=1).sum()) / 2
    around = max(Manifold.hull_points(mesh.vertices).volume(), area * assembly.tolerance)
    volume = min(abs(signed_volume(mesh.vertices, mesh.triangles)), around)
    least = min((THINNEST_CLOTH if part.flexible else THINNEST_SKIN) * area, min(densities) * volume / 2)
    return _Bounds(least, max(LEAD, *densities) * volume + PACKED * (around - volume), volume < SHEET * area)


def masses(layout: BoxLayout) -> Iterator[Finding]:
    assembly, whole = layout.assembly, layout.assembly.design.mass
    first: dict[str, str] = {}
    for name, instance in assembly.instances.items():
        first.setdefault(instance.part.name, name)
    copies = Counter(instance.part.name for instance in assembly.instances.values())
    parts = [assembly.instances[name].part for name in first.values()]
    needed = [part for part in parts if whole or part.mass or _is_metal_housing(assembly, part)]
    bounds = {part.name: _bounds(assembly, first[part.name]) for part in needed}
    others = [part.name for part in parts if not part.mass]
    # A stated centre of mass is of the real thing, of which the mesh may be only a sketch.
    for part in (part for part in needed if not part.center_of_mass):
        if part.mass and (fault := _impossible(part.name, part.mass, bounds[part.name])):
            yield _finding(True, [first[part.name]], fault)
        # Alone without a mass, it gets what the others leave of the design's.
        is_guessed = not part.mass and (not whole or len(others) > 1)
        if is_guessed and _is_metal_housing(assembly, part) and not bounds[part.name].is_sheet:
            message = f"{part.name} would be weighed as solid metal. Give it the `mass` that the real one has."
            yield _finding(False, [first[part.name]], message)
    if not whole:
        return
    stated = sum((part.mass or 0) * copies[part.name] for part in parts)
    if not others:
        if abs(stated - whole) > AGREEMENT * whole:
            message = f"The parts' masses add up to {kilograms(stated)}, but the design's mass is {kilograms(whole)}."
            yield _finding(True, [assembly.root], message)
    elif stated >= whole:
        message = (
            f"The parts with a mass weigh {kilograms(stated)}, copies counted, which leaves none of the design's "
            f"{kilograms(whole)} for {listing(others)}."
        )
        yield _finding(True, [assembly.root], message)
    else:
        least, most = (sum(getattr(bounds[name], end) * copies[name] for name in others) for end in ("least", "most"))
        subject = f"What the design's mass leaves for {listing(others)}" if stated else "The asset"
        if fault := _impossible(subject, whole - stated, _Bounds(least, most)):
            yield _finding(True, [assembly.root], fault)


def _is_metal_housing(assembly: Assembly, part: Part) -> bool:
    """Castings are solid, and so is what has a density of its own."""
    material, named = material_for(assembly.design, part), assembly.design.materials.get(part.material or "")
    if material.density < METAL or part.density or (named and named.density) or min(part.world_extents) < BULKY:
        return False
    is_solid = material.kind in ("iron", "marble", "granite") or _CAST.search(material.prompt.lower())
    return not is_solid and bool(_HOUSING.search(f"{part.name} {part.label}".lower()))


def _impossible(subject: str, mass: float, bounds: _Bounds) -> str | None:
    if mass > bounds.most:
        limit = f"it would weigh {kilograms(bounds.most)} if it were made of lead"
        return f"{subject} can't weigh {kilograms(mass)}: {limit}. Masses are in kilograms."
    if mass < bounds.least:
        return f"{subject} can't weigh {kilograms(mass)}: even a thin shell of it weighs {kilograms(bounds.least)}."
    return None


def _finding(certain: bool, parts: list[str], message: str) -> Finding:
    return design_finding(certain, parts, message, code="mass")
