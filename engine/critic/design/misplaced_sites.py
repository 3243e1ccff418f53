"""`site`: a handle, button, surface or cavity that is not where the design says."""

from collections.abc import Iterator

import numpy as np

from ...asset.design import Part
from ...asset.finding import Finding
from ...asset.phrases import millimetres, vector
from ...collision.box_layout import BoxLayout
from ...geometry.mesh import Mesh
from ...geometry.solids import solid_of
from ...tools.physics.sites import grasp_at, is_inside, surface_distances, walls_around
from .design_finding import design_finding

NEAR = 0.012  # to the surface, in an asset of full size
THICKEST_HANDLE = 0.1  # what a hand or a gripper opens to
LEAST_WALLS = 3  # of the six sides of a cavity; other parts may close the rest


def misplaced_sites(layout: BoxLayout) -> Iterator[Finding]:
    assembly, near = layout.assembly, NEAR * layout.assembly.tolerance_scale
    with_sites = {instance.part.name: instance for instance in assembly.instances.values() if instance.part.sites}
    for instance in with_sites.values():
        part, mesh, names = instance.part, assembly.meshes.get(instance.name), [instance.name]
        distances = part.box.distances(np.array([site.xyz for site in part.sites]))
        outside = [(site, distance) for site, distance in zip(part.sites, distances, strict=True) if distance > near]
        for site, distance in outside:
            message = f"The site {site.name} is {millimetres(distance)} outside the box of {part.name}."
            yield design_finding(True, names, f"{message} Give it where the part is before any copying.", code="site")
        if outside or mesh is None:
            continue
        if faults := site_faults(part, mesh, assembly.tolerance_scale):
            yield design_finding(True, names, " ".join(faults), code="site", agent="part", mend=(part.name,))
            continue
        for site in (site for site in part.sites if site.kind == "handle"):
            grasp = grasp_at(solid_of(mesh).manifold, site)
            if not grasp or grasp[2] > THICKEST_HANDLE:
                message = f"At the handle {site.name}, {part.name} has nothing that two fingers could close on."
                yield design_finding(False, names, message, code="site", agent="part", mend=(part.name,))


def site_faults(part: Part, mesh: Mesh, tolerance_scale: float) -> list[str]:
    if not part.sites or (solid := solid_of(mesh).manifold).is_empty():
        return []
    faults = []
    for site, distance in zip(part.sites, surface_distances(solid, part.sites), strict=True):
        inside, where = is_inside(solid, np.array(site.xyz)), f"The {site.kind} {site.name}, at {vector(site.xyz)},"
        allowed = THICKEST_HANDLE / 2 if inside and site.kind == "handle" else NEAR * tolerance_scale
        if site.kind != "cavity":
            how = "deep in" if inside else "away from"
            faults += [f"{where} is {millimetres(distance)} {how} {part.name}."] * (distance > allowed)
        elif inside:
            faults.append(f"{where} is inside the solid of {part.name}, which must be hollow there.")
        elif np.isfinite(walls_around(solid, site)).sum() < LEAST_WALLS:
            faults.append(f"{where} has no walls of {part.name} around it.")
    return faults
