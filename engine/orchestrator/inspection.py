"""From the sources to a measured assembly, doing each piece of work once."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from ..asset.assembly import Assembly
from ..asset.design import Design, Part
from ..asset.family import Family
from ..asset.finding import Finding
from ..asset.overriding import as_exported, as_shown, with_instance_meshes
from ..asset.phrases import counted, number
from ..critic.assembly.assembly_checks import check_assembly
from ..critic.assembly.exposed import find_exposed
from ..critic.design.design_checks import check_design
from ..critic.part.bbox import check_box
from ..geometry.mesh import Mesh
from ..substrate.blender import Blender
from ..substrate.errors import InputError, TaskError
from ..substrate.progress import counting
from ..substrate.workspace import Workspace
from ..tools.modelling.cuts import cut_clearances
from ..tools.modelling.part_builds import build_with_values, rough_size, script_values
from .narrowing import limit_findings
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
    def triangles(self) -> int:
        return sum(len(mesh.triangles) for mesh in self.assembly.meshes.values())

    @property
    def missing_parts(self) -> int:
        return len({self.assembly.instances[name].part.name for name in self.assembly.unbuilt})


class Inspector:
    def __init__(self, workspace: Workspace, sources: Sources, blender: Blender) -> None:
        self._workspace = workspace
        self._sources = sources
        self._blender = blender
        self._built: dict[tuple[str, str, float, str], tuple[Mesh, list[str]] | str] = {}
        self._size: tuple[Family, float] | None = None
        self._uncut: tuple[Assembly, dict[str, Mesh], Assembly] | None = None
        self._cut: tuple[str, Assembly, list[Finding]] | None = None
        self._overridden: tuple[Assembly, Assembly, Assembly] | None = None
        self._checked: tuple[str, list[Finding]] | None = None
        self._cutting, self._checking = threading.Lock(), threading.Lock()

    def _inputs(self, part: str, source: str, design: Design) -> tuple[tuple[str, str, float, str], dict[str, Any]]:
        family, size = self._sources.family(), self._size
        if size is None or size[0] is not family:
            # At the defaults, so that no parameter rebuilds a part that doesn't read it.
            self._size = size = family, rough_size((family.parameters and family.as_designed) or self._sources.design())
        values = script_values(design, design.part(part))
        return (part, source, size[1], repr(values)), values

    def build(self, part: str, source: str, design: Design | None = None) -> tuple[Mesh, list[str]]:
        """With the names that the script read. `design` is the family at another setting."""
        key, values = self._inputs(part, source, design or self._sources.design())
        if key not in self._built:
            try:
                self._built[key] = build_with_values(self._blender, self._workspace, *key[:3], values)
            except TaskError as error:
                self._built[key] = str(error)
        outcome = self._built[key]
        if isinstance(outcome, str):
            raise TaskError(outcome)
        return outcome

    def mesh(self, part: str) -> Mesh:
        if given := self._sources.given_mesh(part):
            return given
        source = self._sources.script(part)
        if source is None:
            raise TaskError(f"There is no script src/parts/{part}.py.")
        return self.build(part, source)[0]

    def mesh_if_built(self, part: str) -> Mesh | None:
        outcome = self._built.get(self._inputs(part, self._sources.script(part) or "", self._sources.design())[0])
        return self._sources.given_mesh(part) or (outcome[0] if isinstance(outcome, tuple) else None)

    def with_meshes(self, meshes: dict[str, Mesh]) -> Assembly:
        """The same object for the same meshes, since what is derived from an assembly is kept with it."""
        blueprint, known = self._sources.blueprint(), self._uncut
        if known and known[0] is blueprint and known[1] == meshes:
            return known[2]
        built = {name: meshes[one.part.name] for name, one in blueprint.instances.items() if one.part.name in meshes}
        assembly = with_instance_meshes(replace(blueprint, meshes=built), self._sources.edited_meshes())
        self._uncut = known = blueprint, meshes, assembly
        return known[2]

    def preview(self) -> Assembly:
        """As Blender shows it: the parts built so far, with their clearances if those are cut. Starts no work."""
        uncut, cut = self._built_so_far(), self._cut
        shown = self._with_overrides(cut[1] if cut and cut[0] == uncut.digest else uncut)[0]
        # A person's mesh is cut in the exports alone.
        own = {name: mesh for name, mesh in uncut.meshes.items() if mesh.authored and mesh is not shown.meshes[name]}
        return replace(shown, meshes={**shown.meshes, **own}) if own else shown

    def _built_so_far(self) -> Assembly:
        return self.with_meshes({n: mesh for n in self._sources.part_names() if (mesh := self.mesh_if_built(n))})

    def uncut(self) -> Assembly:
        """What a joint is fitted to: every part built, with the user's objects and deletions, at the design's size."""
        self.assemble()
        overrides = self._sources.stored_overrides().model_copy(update={"scale": (1.0, 1.0, 1.0)})
        return as_exported(as_shown(self._built_so_far(), overrides, self._sources.edited_meshes()))

    def _with_overrides(self, assembly: Assembly) -> tuple[Assembly, Assembly]:
        """As shown and as exported. They come after the cuts, so that deleting a part changes no other."""
        known, sources = self._overridden, self._sources
        shown = as_shown(assembly, sources.stored_overrides(), sources.edited_meshes())
        if not (
            known and known[0] is assembly and (known[1].digest, known[1].overrides) == (shown.digest, shown.overrides)
        ):
            self._overridden = known = assembly, shown, as_exported(shown)
        return known[1:]

    def _verify(self, part: Part) -> tuple[Mesh | None, Finding | None]:
        if part.empty:
            return None, None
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
                jobs = [pool.submit(self._verify, part) for part in parts]
                verified = [job.result() for job in counting("Building parts", jobs)]
            uncut = self.with_meshes({p.name: mesh for p, (mesh, _) in zip(parts, verified, strict=True) if mesh})
            if (triangles := Inspection(uncut, ()).triangles) > MAX_ASSET_TRIANGLES:
                raise InputError(f"The asset has {triangles:,} triangles; the limit is {MAX_ASSET_TRIANGLES:,}.")
            if self._cut is None or self._cut[0] != uncut.digest:
                self._cut = (uncut.digest, *cut_clearances(self._workspace, uncut))
            _, assembly, cuts = self._cut
            assembly, found = self._with_overrides(assembly)[1], (*(one for _, one in verified if one), *cuts)
            left = {*assembly.instances, *(part.name for part in assembly.design.parts)}
            return Inspection(assembly, tuple(one for one in found if not one.parts or one.parts[0] in left))

    def inspect(self) -> Inspection:
        assembled = self.assemble()
        assembly = assembled.assembly
        with self._checking:
            if self._checked is None or self._checked[0] != assembly.digest:
                measured = check_assembly(self._workspace, assembly)
                foreseen = [one for one in check_design(assembly, self._workspace) if not _is_among(one, measured)]
                # A change by prompt may ask for something to be seen.
                exposed = [] if self._sources.state.changes else find_exposed(assembly)
                self._checked = assembly.digest, [*measured, *foreseen, *exposed]
            findings = (*assembled.findings, *self._checked[1], *limit_findings(self._sources))
        explained = (_in_own_terms(assembly, finding) for finding in findings)
        return Inspection(assembly, tuple(sorted(explained, key=lambda finding: not finding.is_error)))


def _in_own_terms(assembly: Assembly, finding: Finding) -> Finding:
    """An imported asset has other names and joint values in its file than in its design."""
    aliases, names = assembly.design.aliases, (*finding.parts[:4], finding.joint)
    terms = [f"{name} is `{aliases[name]}`" for name in names if name and name in aliases]
    rests = (joint.rest for joint in assembly.joints if finding.joint and joint.name == finding.joint and joint.rest)
    terms += [
        f"the values of {finding.joint} are {number(abs(rest))} {'higher' if rest > 0 else 'lower'}" for rest in rests
    ]
    message = f"{finding.message} In your file and the exports, {'; '.join(terms)}."
    return finding.model_copy(update={"message": message}) if terms else finding


def _is_among(foreseen: Finding, measured: list[Finding]) -> bool:
    """Whether the meshes have shown the same fault as the design's boxes."""
    return any(
        (finding.code, finding.joint) == (foreseen.code, foreseen.joint) and finding.is_error >= foreseen.is_error
        for finding in measured
        if set(finding.parts) & set(foreseen.parts)
    )
