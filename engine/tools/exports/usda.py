"""USD's text format and its package, written here because some Blenders have no USD library."""

import io
import struct
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

ALIGNMENT = 64  # of each file's data in a USDZ
ZIP_HEADER = 30
_TEXT = ("string", "token")


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def spelt(kind: str, value: Any) -> str:
    """A value of a USD type."""
    element = kind.split()[-1].removesuffix("[]")
    if element in _TEXT:
        return f"[{', '.join(map(quoted, value))}]" if kind.endswith("[]") else quoted(value)
    if element == "asset":
        return f"@{value}@"
    rows = np.asarray(value) + 0
    rows = rows if kind.endswith("[]") else rows[None]
    number = "%d" if element in ("int", "bool") else "%.8g"
    row = f"({','.join([number] * rows.shape[1])})" if rows.ndim > 1 else number
    text = ",".join([row] * len(rows)) % tuple(rows.ravel().tolist())
    return f"[{text}]" if kind.endswith("[]") else text


class Prim:
    def __init__(self, kind: str, name: str, parent: "Prim | None" = None) -> None:
        self.kind, self.name = kind, name
        self.path: str = f"{parent.path if parent else ''}/{name}"
        self.schemas: list[str] = []
        self.metadata: list[str] = []
        self._properties: list[str] = []
        self._children: list[Prim] = []

    def child(self, kind: str, name: str, *schemas: str) -> "Prim":
        self._children.append(prim := Prim(kind, name, self))
        prim.schemas += schemas
        return prim

    def set(self, kind: str, name: str, value: Any = None, interpolation: str = "") -> str:
        """Declares an attribute, with a value if one is given. Returns its path."""
        line = f"{kind} {name}" + ("" if value is None else f" = {spelt(kind, value)}")
        self._properties.append(line + (f" (interpolation = {quoted(interpolation)})" if interpolation else ""))
        return f"{self.path}.{name}"

    def connect(self, kind: str, name: str, source: str) -> None:
        self._properties.append(f"{kind} {name}.connect = <{source}>")

    def relate(self, name: str, *targets: "Prim") -> None:
        self._properties.append(f"rel {name} = [{', '.join(f'<{target.path}>' for target in targets)}]")

    def lines(self, indent: str = "") -> Iterator[str]:
        metadata = [*self.metadata, *([f"prepend apiSchemas = {spelt('token[]', self.schemas)}"] * bool(self.schemas))]
        yield f"{indent}def {self.kind} {quoted(self.name)}" + (f" ({'; '.join(metadata)})" if metadata else "")
        yield indent + "{"
        yield from (f"{indent}  {line}" for line in self._properties)
        for child in self._children:
            yield from child.lines(indent + "  ")
        yield indent + "}"


def package(files: Mapping[str, bytes]) -> bytes:
    """A USDZ, whose first file is the stage: a zip without compression. Equal files give equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            padding = -(buffer.tell() + ZIP_HEADER + len(name) + 4) % ALIGNMENT
            entry.create_system, entry.extra = 3, struct.pack("<HH", 0x1986, padding) + bytes(padding)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content)
    return buffer.getvalue()
