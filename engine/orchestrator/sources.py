"""The files under src/, their history, and who changed them: the engine or a person."""

import json
import re
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ..asset.assembly import Assembly
from ..asset.design import MAX_NAME_LENGTH, Design, Part
from ..asset.joints_file import JointSet, JointsFile, Provenance, merge_joints
from ..geometry.mesh import MAX_MESH_BYTES, Mesh
from ..substrate.documents import parse_json, read_bytes, read_document, validate
from ..substrate.errors import InputError
from ..substrate.files import digest, write_file
from ..substrate.workspace import Workspace
from .state import Snapshot, StateFile

DESIGN, JOINTS, PROVENANCE = "design.json", "joints.yaml", "joints.compiled.json"
MAX_SCRIPT_BYTES = 2_000_000
_PART_FILE = re.compile(rf"parts/([A-Za-z_]\w{{0,{MAX_NAME_LENGTH - 1}}})\.(py|npz)", re.ASCII)


def script_name(part: str) -> str:
    return f"parts/{part}.py"


def mesh_name(part: str) -> str:
    return f"parts/{part}.npz"


def _brief(part: Part) -> str:
    return digest(part.world_xyz, part.world_extents, part.geometry_strategy)


def shapes(snapshot: Snapshot) -> Snapshot:
    """The files that a verdict speaks of: all but the joints."""
    return {name: blob for name, blob in snapshot.items() if name not in (JOINTS, PROVENANCE)}


def design_text(data: dict[str, Any]) -> str:
    """JSON with a line for each part and joint, which people can read and diff."""

    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    def field(value: Any) -> str:
        is_table = isinstance(value, list) and value
        return "[\n  " + ",\n  ".join(map(line, value)) + "\n ]" if is_table else line(value)

    return (
        "{\n" + ",\n".join(f" {line(key)}: {field(value)}" for key, value in {"version": 1, **data}.items()) + "\n}\n"
    )


class Sources:
    def __init__(self, workspace: Workspace, store: StateFile) -> None:
        self._workspace = workspace
        self._store = store
        self._edited: dict[str, Mesh] = {}
        self._blueprint: tuple[Assembly, JointSet] | None = None
        self._briefs: dict[str, str] = {}

    def path(self, name: str) -> Path:
        return self._workspace.path("src", name)

    def _read(self, name: str) -> bytes | None:
        return read_bytes(self.path(name), MAX_MESH_BYTES) if self.path(name).exists() else None

    def _names(self) -> list[str]:
        files = (f"parts/{file.name}" for file in self.path("parts").glob("*"))
        return [DESIGN, JOINTS, PROVENANCE, *sorted(filter(_PART_FILE.fullmatch, files))]

    def _keep(self, content: bytes | None) -> str | None:
        if content is None:
            return None
        path = self._workspace.path("history", digest(content))
        if not path.exists():
            write_file(path, content)
        return path.name

    def recall(self, blob: str) -> bytes:
        return read_bytes(self._workspace.path("history", blob), MAX_MESH_BYTES)

    def can_restore(self, snapshot: Snapshot) -> bool:
        return all(self._workspace.path("history", blob).is_file() for blob in snapshot.values())

    def write(self, name: str, content: bytes | None) -> None:
        """Write or delete a file as the engine. What it held before stays in the history."""
        with self._store.lock:
            old, new = self._keep(self._read(name)), self._keep(content)
            if old == new:
                return
            with self._store.changing() as state:
                state.expected[name] = [old, new]
            if content is None:
                self.path(name).unlink()
            else:
                write_file(self.path(name), content)
            with self._store.changing() as state:
                state.expected[name] = [new]
            if not name.endswith(".py"):
                self._blueprint = None

    def notice_edits(self, *names: str) -> None:
        """Take in what a person changed by hand, in these files or in any. Their parts become locked."""
        with self._store.lock:
            expected = self._store.state.expected
            found = {name: self._keep(self._read(name)) for name in names or {*self._names(), *expected}}
            edited = {name: blob for name, blob in found.items() if blob not in expected.get(name, [None])}
            before = {name: expected.get(name, [None]) for name in edited}
            # This also settles a write that a crash cut short.
            expected.update({name: [blob] for name, blob in found.items()})
            if not edited:
                return
            self._blueprint = None
            try:
                if self.has_design:
                    self._loaded()
            except InputError:
                expected.update(before)  # so that the edits are noticed again once the design is mended
                raise
            with self._store.changing() as state:
                state.epoch += 1
                for name, blob in edited.items():
                    if match := _PART_FILE.fullmatch(name):
                        part, record = match[1], state.part(match[1])
                        record.locked, record.rejection = self.has_shape(part), None
                        if blob and name == script_name(part):
                            self._add_version(part, blob, self._briefs.get(part))

    def _add_version(self, part: str, blob: str, brief: str | None) -> None:
        record = self._store.state.part(part)
        if brief:
            record.briefs[blob] = brief
        if blob not in record.versions:
            record.versions.append(blob)

    def write_script(self, part: str, source: str, brief: str) -> None:
        """Store an agent's script, unless a person has claimed the part meanwhile."""
        with self._store.lock:
            self.notice_edits(script_name(part), mesh_name(part))
            with self._store.changing() as state:
                self._add_version(part, str(self._keep(source.encode())), brief)
            if not state.part(part).locked:
                self.write(script_name(part), source.encode())

    def brief(self, part: str) -> str:
        """A digest of what the design asks of the part. It changes when the part must be modelled again."""
        with self._store.lock:
            self._loaded()
            return self._briefs[part]

    def has_shape(self, part: str) -> bool:
        return bool(self.script_blob(part) or self._blob(mesh_name(part)))

    def script(self, part: str) -> str | None:
        path = self.path(script_name(part))
        try:
            return decode_source(read_bytes(path, MAX_SCRIPT_BYTES)) if path.exists() else None
        except (SyntaxError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: not UTF-8 text: {error}") from None

    def _blob(self, name: str) -> str | None:
        with self._store.lock:
            return self._store.state.expected.get(name, [None])[-1]

    def script_blob(self, part: str) -> str | None:
        return self._blob(script_name(part))

    def edited_mesh(self, part: str) -> Mesh | None:
        blob = self._blob(mesh_name(part))
        if blob and blob not in self._edited:
            self._edited[blob] = Mesh.from_bytes(self.recall(blob), str(self.path(mesh_name(part))))
        return self._edited[blob] if blob else None

    def snapshot(self) -> Snapshot:
        with self._store.lock:
            return {name: blob for name in self._names() if (blob := self._keep(self._read(name)))}

    def has_shapes_of(self, snapshot: Snapshot) -> bool:
        return shapes(snapshot) == shapes(self.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        """Noted first, so that a crash can't leave a mixture of two versions. A file that a person just saved stays."""
        with self._store.lock:
            contents = {name: self.recall(blob) for name, blob in snapshot.items()}
            with self._store.changing() as state:
                state.restoring = snapshot
            # Deletions first: where case is ignored, a renamed part's two names are one file.
            for name in sorted({*self._names(), *snapshot}, key=snapshot.__contains__):
                if self._keep(self._read(name)) in (None, *state.expected.get(name, ())):
                    self.write(name, contents.get(name))
            with self._store.changing() as state:
                state.restoring = None
            self.notice_edits()

    @property
    def has_design(self) -> bool:
        return self.path(DESIGN).exists()

    def design_data(self) -> Any:
        return parse_json(read_bytes(self.path(DESIGN)), str(self.path(DESIGN)))

    def design(self) -> Design:
        return self.blueprint().design

    def blueprint(self) -> Assembly:
        """The assembly without its meshes."""
        return self._loaded()[0]

    def joints(self) -> JointSet:
        return self._loaded()[1]

    def _loaded(self) -> tuple[Assembly, JointSet]:
        with self._store.lock:
            if self._blueprint is None:
                data, source = self.design_data(), str(self.path(DESIGN))
                self._briefs = {part.name: _brief(part) for part in validate(data, Design, source).parts}
                self._blueprint = self.interpret(data, source)
            return self._blueprint

    def interpret(self, data: Any, source: str) -> tuple[Assembly, JointSet]:
        """What a design comes to with the person's meshes and joints."""
        design = validate(data, Design, source)
        design = design.model_copy(update={"parts": tuple(map(self._with_edited_box, design.parts))})
        joints = merge_joints(design, *self._stored_joints(), (source, str(self.path(JOINTS))))
        return Assembly.of(design, joints=joints.joints, source=source), joints

    def _with_edited_box(self, part: Part) -> Part:
        if (mesh := self.edited_mesh(part.name)) is None:
            return part
        low, high = mesh.bounds
        box = {"world_xyz": tuple(((low + high) / 2).tolist()), "world_extents": tuple((high - low).tolist())}
        return part.model_copy(update=box)

    def _stored_joints(self) -> tuple[JointsFile, Provenance]:
        joints, provenance = self.path(JOINTS), self.path(PROVENANCE)
        return (
            read_document(joints, JointsFile) if joints.exists() else JointsFile(),
            read_document(provenance, Provenance) if provenance.exists() else Provenance(),
        )

    def latest_joints(self) -> JointSet:
        """The joints to base a write on, with what a person has just saved."""
        self.notice_edits(DESIGN, JOINTS)
        return self.joints()

    def write_joints(self, joints: JointSet) -> bool:
        """False if joints.yaml says this already, in which case its comments and layout are left alone."""
        with self._store.lock:
            stored, before = self._stored_joints()
            after = joints.provenance()
            differs = not self.path(JOINTS).exists() or {j.child: j for j in stored.joints} != joints.current
            if differs:
                # Valid for the old file and the new, or a crash here would make our entries look like a person's.
                self.write(PROVENANCE, before.including(after).model_dump_json().encode())
                self.write(JOINTS, joints.to_yaml().encode())
            self.write(PROVENANCE, after.model_dump_json().encode())
            return differs
