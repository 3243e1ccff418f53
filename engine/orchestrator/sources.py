"""The files under src/ and their history. The state says what they hold; a change to it is then written out."""

import json
import re
from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ..asset.assembly import Assembly
from ..asset.design import MAX_NAME_LENGTH, Design, Part
from ..asset.family import Family
from ..asset.joints_file import JointSet, JointsFile, Provenance, merge_joints
from ..asset.overrides import Overrides
from ..asset.overriding import box_fields
from ..asset.parameters import Setting
from ..asset.phrases import listing
from ..geometry.mesh import MAX_MESH_BYTES, Mesh
from ..substrate.documents import MAX_DOCUMENT_BYTES, MAX_YAML_BYTES, parse_json, parse_yaml, read_bytes, validate
from ..substrate.errors import InputError
from ..substrate.files import digest, write_file
from ..substrate.workspace import Workspace
from ..tools.rigging.original import FILE, Original
from .state import DESIGN, JOINTS, OVERRIDES, PROVENANCE, Snapshot, StateFile, version_of

MAX_BYTES = {".py": 2_000_000, ".json": MAX_DOCUMENT_BYTES, ".yaml": MAX_YAML_BYTES, ".npz": MAX_MESH_BYTES}
_PART_FILE = re.compile(rf"parts/([A-Za-z_]\w{{0,{MAX_NAME_LENGTH - 1}}})\.(py|npz)", re.ASCII)


def script_name(part: str) -> str:
    return f"parts/{part}.py"


def mesh_name(part: str) -> str:
    return f"parts/{part}.npz"


def design_text(data: dict[str, Any]) -> str:
    """JSON with a line for each part and joint, which people can read and diff."""
    line = json.JSONEncoder(ensure_ascii=False).encode
    fields = (
        (key, "[\n  " + ",\n  ".join(map(line, value)) + "\n ]" if isinstance(value, list) and value else line(value))
        for key, value in {"version": 1, **data}.items()
    )
    return "{\n" + ",\n".join(f" {line(key)}: {text}" for key, text in fields) + "\n}\n"


def _briefs_of(family: Family, design: Design) -> dict[str, str]:
    """A family's scripts follow its parameters, so there it is the expressions that count, not their values."""
    if family.parameters:
        fields = ("box", "world_xyz", "world_extents", "geometry_strategy")
        return {name: digest(*map(family.written_part(name).get, fields)) for name in family.part_names}
    return {part.name: digest(part.world_xyz, part.world_extents, part.geometry_strategy) for part in design.parts}


class Sources:
    def __init__(self, workspace: Workspace, store: StateFile) -> None:
        self._workspace = workspace
        self._store = store
        self.state = store.state
        self._contents: dict[str, bytes] = {}
        self._meshes: dict[str, Mesh] = {}
        self._interpreted: tuple[Snapshot, Assembly, JointSet] | None = None
        self._stored: tuple[object, JointsFile] = (None, JointsFile())
        self._overrides: tuple[bytes | None, Overrides] = (None, Overrides())
        self._briefs: dict[str, str] = {}
        self._family: tuple[object, Family] | None = None
        store.on_commit = self._write_out

    def path(self, name: str) -> Path:
        return self._workspace.path("src", name)

    def _keep(self, content: bytes) -> str:
        blob = digest(content)
        self._contents[blob] = content
        if self._store.writable and not (path := self._workspace.path("history", blob)).exists():
            write_file(path, content)
        return blob

    def _on_disk(self, name: str) -> str | None:
        path = self.path(name)
        return self._keep(read_bytes(path, MAX_BYTES[path.suffix])) if path.exists() else None

    def recall(self, blob: str) -> bytes:
        if blob not in self._contents:
            self._contents[blob] = read_bytes(self._workspace.path("history", blob), MAX_MESH_BYTES)
        return self._contents[blob]

    def _read(self, name: str) -> bytes | None:
        blob = self.state.files.get(name)
        return self.recall(blob) if blob else None

    def can_restore(self, snapshot: Snapshot) -> bool:
        return all(self._workspace.path("history", blob).is_file() for blob in snapshot.values())

    def snapshot(self) -> Snapshot:
        return dict(self.state.files)

    def restore(self, snapshot: Snapshot) -> None:
        with self._store.changing() as state:
            for name in {*state.files, *snapshot}:
                if state.files.get(name) != snapshot.get(name):
                    state.unwritten.setdefault(name, state.files.get(name))
            state.files = dict(snapshot)

    def write(self, name: str, content: bytes | None) -> None:
        """Write or delete a file as the engine. What it held before stays in the history."""
        with self._store.changing() as state:
            others = {other: blob for other, blob in state.files.items() if other != name}
            self.restore(others if content is None else {**others, name: self._keep(content)})

    def _write_out(self) -> None:
        """A file that the user has saved meanwhile stays."""
        state = self.state
        if state.unwritten and self._store.writable:
            # Deletions first: where case is ignored, a renamed part's two names are one file.
            for name in sorted(state.unwritten, key=state.files.__contains__):
                if self._on_disk(name) == state.unwritten[name]:
                    content, path = self._read(name), self.path(name)
                    path.unlink(missing_ok=True) if content is None else write_file(path, content)
            state.unwritten = {}
            self._store.save()

    def notice_edits(self, *names: str) -> None:
        """Take in what the user changed by hand, in these files or in any. Their parts become locked."""
        with self._store.changing() as state:
            listed = filter(_PART_FILE.fullmatch, (f"parts/{file.name}" for file in self.path("parts").glob("*")))
            every = {DESIGN, JOINTS, PROVENANCE, OVERRIDES, *listed, *state.files}
            found = {name: self._on_disk(name) for name in names or every}
            known = state.files.get
            edits = {n: blob for n, blob in found.items() if blob not in (known(n), state.unwritten.get(n, known(n)))}
            if not edits:
                return
            state.files = {name: blob for name, blob in {**state.files, **edits}.items() if blob}
            state.unwritten = {name: blob for name, blob in state.unwritten.items() if name not in edits}
            state.user_changed()
            if self.has_design:
                self.stored_overrides()
                self._loaded()  # a fault rolls all this back, so the edits are noticed again once it is fixed
            for name, blob in edits.items():
                if match := _PART_FILE.fullmatch(name):
                    record = state.part(match[1])
                    record.locked, record.rejection = self.has_shape(match[1]), None
                    if blob and match[2] == "py":
                        record.add_version(blob, self._briefs.get(match[1]))

    def version(self, without: Container[str] = ()) -> str:
        """Changes with any file under src/ that an export or a picture may depend on."""
        root, files = self.path(""), self.snapshot()
        for path in root.rglob("[!.]*"):
            name = path.relative_to(root).as_posix()
            if name not in (DESIGN, JOINTS, "build.py") and not _PART_FILE.fullmatch(name) and path.is_file():
                files[name] = digest(read_bytes(self.path(name), 10 * MAX_MESH_BYTES))
        return version_of({name: blob for name, blob in files.items() if name not in without})

    def family_version(self) -> str:
        """The same at every setting of the parameters."""
        return digest(self.family().digest, self.version(without=(DESIGN, JOINTS)))

    def write_script(self, part: str, source: str, brief: str, surroundings: list[str]) -> None:
        """Store an agent's script, unless the user has claimed the part meanwhile."""
        with self._store.changing() as state:
            self.notice_edits(script_name(part), mesh_name(part))
            state.part(part).add_version(self._keep(source.encode()), brief, surroundings)
            if not state.part(part).locked:
                self.write(script_name(part), source.encode())

    def unlock(self, part: str) -> None:
        with self._store.changing() as state:
            for name in {part, *(n for one in self.design().parts if one.name == part for n in one.instance_names)}:
                self.write(mesh_name(name), None)  # the user's mesh would hide whatever an agent writes
            state.part(part).locked = False
            state.user_changed()

    def brief(self, part: str) -> str:
        """A digest of the part's box and strategy in the design."""
        with self._store.lock:
            self._loaded()
            return self._briefs[part]

    def has_shape(self, part: str) -> bool:
        """Or needs none."""
        if script_name(part) in self.state.files or mesh_name(part) in self.state.files:
            return True
        return self.has_design and any(
            one.name == part and (one.empty or one.is_original) for one in self.design().parts
        )

    def is_own(self, part: str) -> bool:
        """Whether its only shape is a person's mesh, so that no agent can take it over."""
        has_mesh = mesh_name(part) in self.state.files
        return script_name(part) not in self.state.files and has_mesh != (part in self.original_parts())

    @cached_property
    def original(self) -> Original | None:
        """The model that is being articulated. It never changes."""
        return Original(self._workspace) if self.path(FILE).exists() else None

    def original_parts(self) -> set[str]:
        return {part.name for part in self.design().parts if part.is_original} if self.has_design else set()

    def given_mesh(self, part: str, design: Design | None = None) -> Mesh | None:
        """A person's: as they edited it, or else from the model that is being articulated."""
        design = design or self.design()
        if (edited := self.edited_mesh(part)) or not design.has_original:
            return edited
        if self.original is None:
            raise InputError(f"{self.path(FILE)}: no such file, though the design's parts have pieces of it")
        return self.original.meshes(design).get(part)

    def script(self, part: str) -> str | None:
        content = self._read(script_name(part))
        try:
            return None if content is None else decode_source(content)
        except (SyntaxError, UnicodeDecodeError) as error:
            raise InputError(f"{self.path(script_name(part))}: not UTF-8 text: {error}") from None

    def script_blob(self, part: str) -> str | None:
        return self.state.files.get(script_name(part))

    def edited_mesh(self, part: str) -> Mesh | None:
        blob = self.state.files.get(mesh_name(part))
        if blob and blob not in self._meshes:
            self._meshes[blob] = Mesh.from_bytes(self.recall(blob), str(self.path(mesh_name(part))))
        return self._meshes[blob] if blob else None

    def held_parameters(self) -> dict[str, list[str]]:
        """By part that the user reshaped: the parameters that its designed shape follows, and it no longer does."""
        family, held = self.family(), {}
        reshaped = {spelling for name in self.edited_meshes() for spelling in (name, re.sub(r"_\d+$", "", name))}
        for part in filter(reshaped.__contains__, family.part_names):
            box = [family.written_part(part).get(field) for field in ("box", "world_xyz", "world_extents")]
            followed = family.parameters_in(box) | family.shaping(part)
            held[part] = [name for name in family.parameters if name in followed]
        return {part: names for part, names in held.items() if names}

    def overrides(self) -> list[str]:
        """A sentence for each way in which the user's work stands in for the design."""
        return self.joints().overrides() + [
            f"{part} keeps the shape that you gave it, so it doesn't follow {listing(names)}."
            for part, names in self.held_parameters().items()
        ]

    def edited_meshes(self) -> dict[str, Mesh]:
        """By part, instance or added object."""
        names = (match[1] for name in self.snapshot() if (match := _PART_FILE.fullmatch(name)) and match[2] == "npz")
        return {name: mesh for name in names if (mesh := self.edited_mesh(name))}

    def stored_overrides(self) -> Overrides:
        text, file = self._read(OVERRIDES), str(self.path(OVERRIDES))
        if text != self._overrides[0]:
            self._overrides = text, validate(parse_json(text or "{}", file), Overrides, file)
        return self._overrides[1]

    @property
    def has_design(self) -> bool:
        return DESIGN in self.state.files

    def design_data(self) -> Any:
        if (content := self._read(DESIGN)) is None:
            raise InputError(f"{self.path(DESIGN)}: no such file")
        return parse_json(content, str(self.path(DESIGN)))

    def family(self) -> Family:
        """The design as it is written. It is shared: change a copy from `design_data`."""
        with self._store.lock:
            if self._family is None or self._family[0] != self.state.files.get(DESIGN):
                self._family = self.state.files.get(DESIGN), Family(self.design_data(), str(self.path(DESIGN)))
            return self._family[1]

    def write_design(self, data: dict[str, Any]) -> None:
        self.write(DESIGN, design_text(data).encode())

    def design(self) -> Design:
        return self.blueprint().design

    def part_names(self) -> list[str]:
        return [part.name for part in self.design().parts] if self.has_design else []

    def blueprint(self) -> Assembly:
        """The assembly without its meshes."""
        return self._loaded()[0]

    def joints(self) -> JointSet:
        return self._loaded()[1]

    def _blueprint_files(self) -> Snapshot:
        return {name: blob for name, blob in self.state.files.items() if not name.endswith(".py")}

    def _loaded(self) -> tuple[Assembly, JointSet]:
        with self._store.lock:
            if self._interpreted is None or self._interpreted[0] != self._blueprint_files():
                design = (family := self.family()).design()
                self._interpreted = (self._blueprint_files(), *self.interpret(design, family.source))
                self._briefs = _briefs_of(family, design)
            return self._interpreted[1:]

    def blueprint_at(self, values: Setting) -> Assembly:
        with self._store.lock:
            return self.interpret(self.family().design(values), DESIGN)[0]

    def interpret(self, design: Design, source: str) -> tuple[Assembly, JointSet]:
        """What a design comes to with the user's meshes and joints."""
        file = str(self.path(PROVENANCE))
        design = design.model_copy(update={"parts": tuple(self._with_given_box(part, design) for part in design.parts)})
        provenance = validate(parse_json(self._read(PROVENANCE) or "{}", file), Provenance, file)
        joints = merge_joints(design, self._stored_joints(), provenance, (source, str(self.path(JOINTS))))
        return Assembly.of(design, joints=joints.joints, source=source), joints

    def _with_given_box(self, part: Part, design: Design) -> Part:
        mesh = self.given_mesh(part.name, design)
        return part.model_copy(update={**box_fields(mesh.bounds), "empty": False}) if mesh else part

    def _stored_joints(self) -> JointsFile:
        text, file = self._read(JOINTS), str(self.path(JOINTS))
        if text != self._stored[0]:
            data = parse_yaml(text or "", file)  # None if it is empty, or all commented out
            self._stored = text, validate({} if data is None else data, JointsFile, file)
        return self._stored[1]

    def latest_joints(self) -> JointSet:
        """The joints to base a write on, with what the user has just saved."""
        self.notice_edits(DESIGN, JOINTS)
        return self.joints()

    def write_joints(self, joints: JointSet) -> bool:
        """False if joints.yaml says this already, in which case it is left alone."""
        with self._store.changing():
            blueprint, text = self.blueprint(), self._read(JOINTS)
            differs = text is None or {joint.child: joint for joint in self._stored_joints().joints} != joints.stored
            if differs:
                self.write(JOINTS, joints.to_yaml((text or b"").decode(errors="replace")).encode())
                self._stored = self._read(JOINTS), JointsFile(joints=tuple(joints.stored.values()))
            self.write(PROVENANCE, joints.provenance().model_dump_json(exclude_none=True).encode())
            blueprint = blueprint if blueprint.joints == joints.joints else replace(blueprint, joints=joints.joints)
            self._interpreted = self._blueprint_files(), blueprint, joints
            return differs
