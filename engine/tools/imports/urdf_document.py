"""A URDF's XML, with errors that name the link or the joint."""

import math
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from ...asset.design import MAX_PARTS
from ...geometry.arrays import Array
from ...geometry.transforms import euler_rotation
from ...substrate.documents import read_bytes
from ...substrate.errors import InputError

XACRO = "is a xacro file. Expand it first, with `xacro FILE > robot.urdf`"


class UrdfDocument:
    def __init__(self, path: Path) -> None:
        self.path, self.robot = path, _parsed(path)
        self.links, self.joints = self._by_name("link"), self._by_name("joint")
        if not 0 < len(self.links) <= MAX_PARTS:
            raise InputError(f"{path}: it has {len(self.links):,} links, where 1 to {MAX_PARTS} are allowed")
        owners = (*self.links.values(), *self.joints.values(), *self.robot.findall("material"))
        self._owners = {element: owner for owner in owners for element in owner.iter()}

    def _by_name(self, tag: str) -> dict[str, Element]:
        elements = self.robot.findall(tag)
        names = [element.get("name", "") for element in elements]
        for name, count in Counter(names).items():
            if not (name and name.isprintable() and len(name) <= 200):
                raise InputError(f"{self.path}: the {tag} name {name[:60]!r} must be 1 to 200 printable characters")
            if count > 1:
                raise InputError(f"{self.path}: {count} {tag}s are named {name}")
        return dict(zip(names, elements, strict=True))

    def fault(self, element: Element, text: str) -> InputError:
        owner = self._owners[element]
        return InputError(f"{self.path}: {owner.tag} {owner.get('name')}: {text}")

    def text(self, element: Element, attribute: str) -> str:
        if (text := element.get(attribute)) is None:
            raise self.fault(element, f"<{element.tag}> needs `{attribute}`")
        if "${" in text or "$(" in text:
            raise InputError(f"{self.path}: with {text[:60]} in it, this {XACRO}.")
        return text

    def numbers(self, element: Element | None, attribute: str, count: int, default: float | None = None) -> Array:
        if element is None or (default is not None and not element.get(attribute, "").strip()):
            return np.full(count, default, float)
        text = self.text(element, attribute)
        try:
            values = [float(word.rstrip(",")) for word in text.split()]
        except ValueError:
            values = []
        values *= count if attribute == "scale" and len(values) == 1 else 1
        is_fine = (lambda value: not math.isnan(value)) if element.tag == "limit" else math.isfinite
        if len(values) != count or not all(map(is_fine, values)):
            wanted = f"{count} numbers" if count > 1 else "a number"
            raise self.fault(element, f'<{element.tag} {attribute}="{text[:60]}"> must be {wanted}')
        return np.array(values)

    def number(self, element: Element | None, attribute: str, default: float | None = None) -> float:
        return float(self.numbers(element, attribute, 1, default)[0])

    def origin(self, element: Element) -> Array:
        origin, matrix = element.find("origin"), np.eye(4)
        matrix[:3, :3] = euler_rotation(self.numbers(origin, "rpy", 3, 0).tolist())
        matrix[:3, 3] = self.numbers(origin, "xyz", 3, 0)
        return matrix

    def link_at(self, joint: Element, end: str) -> str:
        """`end` is parent or child."""
        if (element := joint.find(end)) is None:
            raise self.fault(joint, f"it needs a <{end}>")
        if (name := self.text(element, "link")) not in self.links:
            raise self.fault(joint, f"its {end}, {name}, is no link")
        return name


def _parsed(path: Path) -> Element:
    """Without namespaces, since Gazebo's tags use prefixes that nobody declares."""

    def refuse_entities(*_: object) -> None:
        raise InputError(f"{path}: it declares XML entities, which are not read")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.EntityDeclHandler = refuse_entities
    content = read_bytes(path)
    if not content.startswith((b"\xff\xfe", b"\xfe\xff")):
        content = content.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0")
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
    robot = builder.close()
    if macro := next((element.tag for element in robot.iter() if element.tag.startswith("xacro:")), None):
        raise InputError(f"{path}: with <{macro}> in it, this {XACRO}.")
    if robot.tag != "robot":
        raise InputError(f"{path}: not a URDF: it begins with <{robot.tag}>, not <robot>")
    return robot
