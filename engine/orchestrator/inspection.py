"""From the sources to a measured assembly, doing each piece of work once."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ..asset.assembly import Assembly
from ..asset.design import Part
from ..asset.finding import Finding
from ..asset.phrases import counted
from ..critic.assembly.assembly_checks import check_assembly
from ..critic.part.mating import check_box
from ..geometry.mesh import Mesh
from ..substrate.blender import Blender
from ..substrate.errors import InputError, TaskError
from ..substrate.workspace import Workspace
from ..tools.modelling.cuts import cut_clearances
from ..tools.modelling.part_builds import build_part, rough_size
from .sources import Sources

MAX_ASSET_TRIANGLES = 10_000_000


@dataclass(frozen=True)
class Inspection:
    assembly: Assembly
    findings: tuple[Finding, ...]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_error]

    @property
    def summary(self) -> str:
        return f"{counted(len(self.errors), 'error')}, {counted(len(self.findings) - len(self.errors), 'warning')}"

    @property
    def missing_parts(self) -> int:
        return sum(part.instance_names[0] not in self.assembly.meshes for part in self.assembly.design.parts)


class Inspector:
    def __init__(self, workspace: Workspace, sources: Sources, blender: Blender) -> None:
        self._workspace = workspace
        self._sources = sources
        self._blender = blender
        self._built: dict[tuple[str, str, float], Mesh | str] = {}
        self._cut: tuple[str, Assembly, list[Finding]] | None = None
        self._checked: tuple[str, list[Finding]] | None = None
        self._cutting, self._checking = threading.Lock(), threading.Lock()

    def build(self, part: str, source: str) -> Mesh:
        key = part, source, rough_size(self._sources.blueprint())
        if key not in self._built:
            try:
                self._built[key] = build_part(self._blender, self._workspace, *key)
            except TaskError as error:
                self._built[key] = str(error)
        outcome = self._built[key]
        if isinstance(outcome, str):
            raise TaskError(outcome)
        return outcome

    def mesh(self, part: str) -> Mesh:
        if edited := self._sources.edited_mesh(part):
            return edited
        source = self._sources.script(part)
        if source is None:
            raise TaskError(f"There is no script src/parts/{part}.py.")
        return self.build(part, source)

    def mesh_if_built(self, part: str) -> Mesh | None:
        key = part, self._sources.script(part) or "", rough_size(self._sources.blueprint())
        outcome = self._sources.edited_mesh(part) or self._built.get(key)
        return outcome if isinstance(outcome, Mesh) else None

    def with_meshes(self, meshes: dict[str, Mesh]) -> Assembly:
        blueprint = self._sources.blueprint()
        return Assembly.of(blueprint.design, meshes, blueprint.joints)

    def preview(self) -> Assembly:
        """The parts built so far, with their clearances if those have been cut. Starts no work."""
        meshes = {part.name: mesh for part in self._sources.design().parts if (mesh := self.mesh_if_built(part.name))}
        uncut, cut = self.with_meshes(meshes), self._cut
        return cut[1] if cut and cut[0] == uncut.digest else uncut

    def _verify(self, part: Part) -> tuple[Mesh | None, Finding | None]:
        try:
            mesh = self.mesh(part.name)
        except TaskError as error:
            name = (part.name,)
            return None, Finding(code="part_error", severity="error", parts=name, mend=name, message=str(error))
        return mesh, check_box(part, mesh, self._sources.blueprint().tolerance_scale)

    def assemble(self) -> Inspection:
        """Every part built and checked against its box, and the engine's clearances cut."""
        with self._cutting:
            parts = self._sources.design().parts
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                verified = list(pool.map(self._verify, parts))
            uncut = self.with_meshes({p.name: mesh for p, (mesh, _) in zip(parts, verified, strict=True) if mesh})
            if (triangles := sum(len(mesh.triangles) for mesh in uncut.meshes.values())) > MAX_ASSET_TRIANGLES:
                raise InputError(f"The asset has {triangles:,} triangles; the limit is {MAX_ASSET_TRIANGLES:,}.")
            if self._cut is None or self._cut[0] != uncut.digest:
                self._cut = (uncut.digest, *cut_clearances(self._workspace, uncut))
            _, assembly, cuts = self._cut
            return Inspection(assembly, (*(finding for _, finding in verified if finding), *cuts))

    def inspect(self) -> Inspection:
        assembled = self.assemble()
        with self._checking:
            if self._checked is None or self._checked[0] != assembled.assembly.digest:
                self._checked = (assembled.assembly.digest, check_assembly(self._workspace, assembled.assembly))
            findings = sorted((*assembled.findings, *self._checked[1]), key=lambda finding: not finding.is_error)
        return Inspection(assembled.assembly, tuple(findings))
