"""The cuts that the engine makes itself: missing bores, then the paths of the parts named in `clear_of`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from manifold3d import Manifold

from ...asset.assembly import Assembly
from ...asset.design import Name
from ...asset.finding import Finding
from ...asset.phrases import counted, millimetres, vector
from ...geometry.arrays import Array
from ...geometry.boxes import Box
from ...geometry.mesh import Mesh
from ...geometry.solids import bounds_of
from ...geometry.transforms import transformed
from ...motion.mechanism import Mechanism
from ...motion.trajectory import paths_between
from ...substrate.cache import Cache
from ...substrate.documents import Document, read_document
from ...substrate.errors import InputError
from ...substrate.files import write_json
from ...substrate.workspace import Workspace
from . import bores
from .carving import Carving
from .coaxial_pairs import Coupling, coupled_pairs
from .swept_volume import swept_volume

PATH_CLEARANCE = 0.0003  # under a bore's, so that a part keeps the pin that its neighbour was bored for
MOST_FOR_A_BORE = 0.9  # of its volume: a cylinder drawn solid is mostly bore
MOST_OTHERWISE = 0.5
_REFUSALS = {
    "too much": f"that would remove over {MOST_OTHERWISE:.0%} of it",
    "splits": "that would split it into pieces",
    "unmeasurable": "some of its faces form no solid",
}


class _Record(Document):
    meshes: dict[Name, str]  # the digest of each cut instance's mesh
    findings: tuple[Finding, ...]


def cut_clearances(workspace: Workspace, assembly: Assembly) -> tuple[Assembly, list[Finding]]:
    """The assembly with its cut meshes, and warnings that say what was cut and what could not be."""
    record_file = Cache(workspace, "cuts").path([assembly.digest], ".json")
    with suppress(InputError, OSError):
        record = read_document(record_file, _Record)
        stored = {key: Mesh.load(workspace.cache("cuts", f"{key}.npz")) for key in set(record.meshes.values())}
        return _with_meshes(assembly, {name: stored[key] for name, key in record.meshes.items()}), list(record.findings)
    cuts = _Cuts(assembly)
    findings = _merged(assembly, [*cuts.cut_bores(), *cuts.cut_paths()])
    meshes = cuts.meshes()
    for mesh in dict.fromkeys(meshes.values()):
        mesh.save(workspace.cache("cuts", f"{mesh.digest}.npz"))
    record = _Record(meshes={name: mesh.digest for name, mesh in meshes.items()}, findings=tuple(findings))
    write_json(record_file, record.model_dump(mode="json"))
    return _with_meshes(assembly, meshes), findings


def _with_meshes(assembly: Assembly, meshes: dict[str, Mesh]) -> Assembly:
    return replace(assembly, meshes={**assembly.meshes, **meshes}) if meshes else assembly


class _Cuts:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._mechanism = assembly, Mechanism(assembly)
        self._scale = assembly.tolerance_scale
        self._carvings: dict[str, Carving] = {}

    def _carving(self, name: str) -> Carving:
        if name not in self._carvings:
            self._carvings[name] = Carving(self._assembly.meshes[name])
        return self._carvings[name]

    def _part(self, name: str) -> str:
        return self._assembly.instances[name].part.name

    def _world_bounds(self, name: str) -> Array:
        return Box.filling(self._assembly.meshes[name].bounds).transformed(self._assembly.instances[name].matrix).bounds

    def cut_bores(self) -> Iterator[Finding]:
        bounds = {name: self._world_bounds(name) for name in self._assembly.meshes}
        for first, second, coupling in coupled_pairs(self._mechanism, bounds):
            if findings := list(self._bore_pair((first, second), coupling)):
                # One bore can uncover another: a wheel's recess, once the wheel is clear of its axle.
                yield from (*findings, *self._bore_pair((first, second), coupling))

    def _bore_pair(self, pair: tuple[str, str], coupling: Coupling) -> Iterator[Finding]:
        to_axis = [np.linalg.inv(coupling.frame) @ self._assembly.instances[name].matrix for name in pair]
        first, second = (self._carving(name).solid.transform(to[:3]) for name, to in zip(pair, to_axis, strict=True))
        for choices in bores.BoreFinder((first, second), coupling, self._scale).choices():
            for bore in choices:
                host, pin = pair[bore.host], pair[1 - bore.host]
                cutter = bore.cutter.transform(np.linalg.inv(to_axis[bore.host])[:3])
                most = MOST_FOR_A_BORE if bore.held >= bores.HELD else MOST_OTHERWISE
                if self._carving(host).cut(cutter, most, has_core=True) == "cut":
                    x, y, z = transformed(bounds_of(bore.cutter).mean(axis=0), coupling.frame).round(4).tolist()
                    message = (
                        f"{self._part(host)} had no bore for {self._part(pin)} at {vector((x, y, z))}: the engine cut "
                        f"one to fit {millimetres(bore.width)} across, with clearance."
                    )
                    finding = self._warning("bore_cut", host, pin, message)
                    yield finding.model_copy(update={"joint": coupling.joint, "location": (x, y, z)})
                    break

    def cut_paths(self) -> Iterator[Finding]:
        assembly, clearance = self._assembly, PATH_CLEARANCE * self._scale
        copies = {name: [name] for name in assembly.instances}
        copies |= {part.name: part.instance_names for part in assembly.design.parts}
        for host, mesh in assembly.meshes.items():
            for name in dict.fromkeys((*assembly.instances[host].part.clear_of, *mesh.clear_of)):
                if name not in copies:
                    message = f"{self._part(host)}'s script keeps clear of {name[:60]!r}, but no part has that name."
                    yield self._warning("clearance_refused", host, host, message)
                for mover in copies.get(name, ()):
                    if mover != host and mover in assembly.meshes:
                        paths = paths_between(self._mechanism, host, mover, clearance / 4)
                        cutter = swept_volume(self._carving(mover).pieces, paths, clearance, mesh.bounds)
                        yield from self._cut_path(host, mover, cutter)

    def _cut_path(self, host: str, mover: str, cutter: Manifold) -> Iterator[Finding]:
        outcome = "untouched" if cutter.is_empty() else self._carving(host).cut(cutter, MOST_OTHERWISE)
        part, other = self._part(host), self._part(mover)
        if outcome == "cut":
            clearance = millimetres(PATH_CLEARANCE * self._scale)
            message = f"The engine cut the room that {other} needs out of {part}, with {clearance} of clearance."
            yield self._warning("clearance_cut", host, mover, message)
        elif outcome != "untouched":
            message = f"{part} was not cut clear of {other}: {_REFUSALS[outcome]}. Model the opening in {part} itself."
            yield self._warning("clearance_refused", host, mover, message)

    def _warning(self, code: str, host: str, other: str, message: str) -> Finding:
        parts = tuple(dict.fromkeys((host, other)))
        return Finding(code=code, severity="warning", parts=parts, message=message, mend=(self._part(host),))

    def meshes(self) -> dict[str, Mesh]:
        """Of the instances that were cut. Those cut alike share one."""
        made: list[tuple[Carving, Mesh]] = []
        meshes = {}
        for name, carving in self._carvings.items():
            if carving.is_cut:
                meshes[name] = next((mesh for other, mesh in made if carving.is_like(other)), None) or carving.to_mesh()
                if all(meshes[name] is not mesh for _, mesh in made):
                    made.append((carving, meshes[name]))
        return meshes


def _merged(assembly: Assembly, findings: list[Finding]) -> list[Finding]:
    """One for each kind of cut between two parts."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        parts = tuple(assembly.instances[name].part.name for name in finding.parts)
        groups.setdefault((finding.code, parts, finding.code == "bore_cut" or finding.message), []).append(finding)
    merged = []
    for first, *others in groups.values():
        parts = tuple(dict.fromkeys(name for finding in (first, *others) for name in finding.parts))
        more = f" Likewise in {counted(len(others), 'more place')}." if others and first.code == "bore_cut" else ""
        merged.append(first.model_copy(update={"parts": parts, "message": first.message + more}))
    return merged
