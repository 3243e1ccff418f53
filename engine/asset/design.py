"""design.json: the parts of an asset and the joints between them, in world metres at the rest pose."""

import math
from collections import Counter
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from ..geometry.arrays import Array
from ..geometry.boxes import Box
from ..geometry.tracks import Carriage, track_of
from ..substrate.documents import Document
from .requirements import Requirement, Sentence

MAX_PARTS = 500
MAX_INSTANCES = 2000
MAX_NAME_LENGTH = 56
MAX_METRES = 1000.0
MAX_TRAVEL = 1000.0
TRACK_FIELDS = ("path", "bend", "trail_xyz")
_WINDOWS_DEVICES = {"con", "prn", "aux", "nul"} | {f"{port}{n}" for port in ("com", "lpt") for n in range(1, 10)}


def _identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name[:60]!r} must be ASCII letters, digits and underscores, and not start with a digit")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"{name[:60]!r} is longer than {MAX_NAME_LENGTH} characters")
    return name


Name = Annotated[str, AfterValidator(_identifier)]
Text = Annotated[str, Field(max_length=20_000)]
Metres = Annotated[float, Field(ge=-MAX_METRES, le=MAX_METRES)]
Extent = Annotated[float, Field(ge=0, le=MAX_METRES)]
Travel = Annotated[float, Field(ge=-MAX_TRAVEL, le=MAX_TRAVEL)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Density = Annotated[float, Field(gt=0, le=30_000)]
Kilograms = Annotated[float, Field(gt=0, le=1e9)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Point = tuple[Metres, Metres, Metres]
Triple = tuple[float, float, float]
Color = tuple[Fraction, Fraction, Fraction, Fraction]
Finish = Literal["matte", "satin", "gloss"]
Choice = bool | int | float | str  # the value of a parameter
Value = Choice | tuple[int | float, ...]  # or of a dimension
JointType = Literal["fixed", "revolute", "prismatic", "continuous", "path"]


def _direction(axis: tuple[float, float, float]) -> tuple[float, float, float]:
    length = math.hypot(*axis)
    if length < 1e-9:
        raise ValueError("an axis can't be zero")
    if abs(length - 1) < 1e-8:
        return axis
    return (axis[0] / length, axis[1] / length, axis[2] / length)


def is_inertia(tensor: Array) -> bool:
    """Whether some body could have it. Simulators refuse any other."""
    least, middle, most = np.linalg.eigvalsh(tensor)
    return bool(
        np.allclose(tensor, tensor.T, atol=1e-9 * abs(most)) and least > 0 and least + middle >= most * (1 - 1e-9)
    )


def _inertia(rows: tuple[Triple, Triple, Triple]) -> tuple[Triple, Triple, Triple]:
    if not is_inertia(np.array(rows)):
        raise ValueError("it must be symmetric, with positive principal moments of which none exceeds the other two")
    return rows


def _alias(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text[:60]!r} has a control character")
    return text


Axis = Annotated[tuple[float, float, float], AfterValidator(_direction)]
Inertia = Annotated[tuple[Triple, Triple, Triple], AfterValidator(_inertia)]
Alias = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_alias)]


class Texture(Document):
    prompt: Text


class NamedMaterial(Document):
    """A material that parts, or tagged regions of their meshes, refer to by name."""

    prompt: Text
    color_rgba: Color | None = None
    finish: Finish | None = None  # overrides the prompt's
    density: Density | None = None


class Placement(Document):
    """One instance: the part is mirrored and rotated about a point, then translated."""

    along: Metres = 0.0  # before all else: as far along the track of its joint
    mirror: Literal["x", "y", "z"] | None = None
    rotation_euler: tuple[float, float, float] = (0.0, 0.0, 0.0)
    about: Point = (0.0, 0.0, 0.0)
    translation: Point = (0.0, 0.0, 0.0)
    parent: Name | None = None


class Site(Document):
    """A place on a part that a robot acts on. It is repeated, and numbered, with the part's copies."""

    name: Name
    kind: Literal["handle", "button", "surface", "cavity"]
    xyz: Point
    direction: Axis | None = None  # outwards: a hand comes from there


class Flexible(Document):
    """The part bends to follow these parts, wherever it touches them."""

    ties: tuple[Name, ...] = Field(min_length=1, max_length=MAX_PARTS)
    ends: tuple[Point, Point] | None = None  # it stays straight instead, from a point of one tie to one of the other

    @model_validator(mode="after")
    def _ends_have_two_ties(self) -> Self:
        if self.ends and (len(self.ties) != 2 or math.dist(*self.ends) < 1e-5):
            raise ValueError("`ends` are two different points, and need exactly two `ties`, one for each")
        return self


class Plane(Document):
    xyz: Point
    normal: Axis


class Cut(Document):
    """What a piece of the person's model has on the normal's side of all the planes."""

    piece: int
    planes: tuple[Plane, ...] = Field(min_length=1, max_length=12)


class Part(Document):
    name: Name
    world_xyz: Point
    world_extents: tuple[Extent, Extent, Extent]
    geometry_strategy: Text = ""
    material: Name | None = None
    color_rgba: Color | None = None
    finish: Finish | None = None  # overrides the prompt's
    texture: Texture | None = None
    density: Density | None = None
    mass: Kilograms | None = None  # of one copy
    center_of_mass: Point | None = None
    inertia: Inertia | None = None  # about that centre, along the world's axes
    frame_euler: Triple | None = None  # how its link's frame is turned in the exports
    empty: bool = False  # only a frame, such as a robot's tool point: it has no shape
    label: str = Field("", max_length=200)  # its category, such as "drawer"
    sites: tuple[Site, ...] = Field((), max_length=100)
    instances: tuple[Placement, ...] = Field((), max_length=MAX_INSTANCES)
    clear_of: tuple[Name, ...] = ()
    may_cut: bool = False  # the engine may cut bores and clearances into a person's mesh, in the exports
    # In place of a script: what it has of src/original.npz, and the boxes that are hollowed out of that.
    pieces: tuple[int, ...] | Literal["rest"] = ()
    cuts: tuple[Cut, ...] = Field((), max_length=20)
    cavities: tuple[tuple[Point, Point], ...] = Field((), max_length=100)
    flexible: Flexible | None = None

    @field_validator("name")
    @classmethod
    def _usable_as_file_name(cls, name: str) -> str:
        if name.lower() in _WINDOWS_DEVICES:
            raise ValueError(f"{name!r} can't be a file name on Windows")
        return name

    @model_validator(mode="after")
    def _inertia_has_a_mass(self) -> Self:
        if self.inertia and not (self.mass and self.center_of_mass):
            raise ValueError("inertia needs mass and center_of_mass")
        return self

    @model_validator(mode="after")
    def _cavities_are_in_pieces(self) -> Self:
        if self.cavities and not self.is_original:
            raise ValueError("only a part with pieces has cavities")
        return self

    @property
    def is_original(self) -> bool:
        return bool(self.pieces or self.cuts)

    @property
    def instance_names(self) -> list[str]:
        return [f"{self.name}_{index}" for index in range(len(self.instances))] or [self.name]

    def names_of(self, site: Site) -> list[str]:
        """On each copy."""
        return [site.name + name.removeprefix(self.name) for name in self.instance_names]

    @property
    def box(self) -> Box:
        """In the part's own frame, before any instance's transform."""
        return Box(np.array(self.world_xyz, float), np.eye(3), np.array(self.world_extents, float) / 2)


class Mimic(Document):
    joint: Name
    multiplier: Travel = 1.0


class Prerequisite(Document):
    joint: Name
    range: tuple[Travel, Travel]


class Dynamics(Document):
    """How a joint behaves. Newtons and metres for a slide; newton metres and radians for a turn."""

    kind: Literal["free", "holds", "spring", "latch"] | None = None
    friction: Amount | None = None
    damping: Amount | None = None
    stiffness: Amount | None = None
    effort: Annotated[Amount, Field(gt=0)] | None = None
    velocity: Annotated[Amount, Field(gt=0)] | None = None


def default_joint_name(child: str, suffix: str = "") -> str:
    ending = f"_joint{suffix}"
    return child[: MAX_NAME_LENGTH - len(ending)] + ending


class Joint(Document):
    name: Name
    parent: Name
    child: Name
    type: JointType
    origin_xyz: Point | None = None
    axis: Axis | None = None
    limit: tuple[Travel, Travel] | None = None
    path: tuple[Point, ...] = Field((), max_length=200)  # a polyline in the plane across the axis
    bend: Extent = 0.0  # the radius of its corners
    trail_xyz: Point | None = None  # a second point of the child that stays on it
    rest: Travel = 0.0  # its value at rest in the exports. Everywhere else, values are counted from rest
    mimic: Mimic | None = None
    requires: Prerequisite | None = None
    passive: bool = False
    dynamics: Dynamics | None = None
    # A point that both parts must reach, so that parts written apart meet.
    contact_xyz: Point | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if data.get("name") is None and isinstance(data.get("child"), str):
            data["name"] = default_joint_name(data["child"])
        if isinstance(data.get("type"), str):
            data["type"] = data["type"].strip().lower()
        if data.get("type") == "continuous":
            data["limit"] = None
        if data.get("type") in ("fixed", "revolute", "prismatic", "continuous"):
            data = {field: value for field, value in data.items() if field not in TRACK_FIELDS}
        return data

    @model_validator(mode="after")
    def _has_what_its_type_needs(self) -> Self:
        if not self.moves:
            if self.mimic or self.passive or self.requires:
                raise ValueError("a fixed joint can't have mimic, passive or requires")
            return self
        needed = ("origin_xyz", "axis") if self.type == "continuous" else ("origin_xyz", "axis", "limit")
        faults = []
        if missing := [field for field in needed if getattr(self, field) is None]:
            faults.append(f"a {self.type} joint needs {' and '.join(missing)}")
        if self.type == "path" and len(self.path) < 2:
            faults.append("a path joint needs path, a list of two or more points")
        if self.limit and not self.limit[0] <= 0 <= self.limit[1]:
            faults.append(f"limit {list(self.limit)} must be [lower, upper] and include 0, the rest pose")
        if self.mimic and self.passive:
            faults.append("a joint is either passive or a mimic, not both")
        if self.requires and self.requires.range[0] > self.requires.range[1]:
            faults.append("requires.range must be [lower, upper]")
        if faults:
            raise ValueError("; ".join(faults))
        if self.path:
            track_of(self.path, self.bend, self.axis)
        return self

    @property
    def moves(self) -> bool:
        return self.type != "fixed"

    @property
    def slides(self) -> bool:
        """Whether its value is a distance."""
        return self.type in ("prismatic", "path")

    @property
    def carriage(self) -> Carriage | None:
        if not (self.path and self.origin_xyz):
            return None
        return Carriage.on(track_of(self.path, self.bend, self.axis), self.origin_xyz, self.trail_xyz)


class Loop(Document):
    a: Name
    b: Name
    origin_xyz: Point
    axis: Axis


class Design(Document):
    """At one setting of its parameters, in plain numbers: see `Family`."""

    version: Literal[1] = 1
    robot_name: str = Field("asset", min_length=1, max_length=200)
    description: Text = ""
    style: Text = ""  # what the agents of all parts do alike
    requirements: tuple[Requirement, ...] = Field((), max_length=100)
    unmet: tuple[Sentence, ...] = Field((), max_length=100)  # what was asked for, and no design can express
    mounting: Literal["floor", "wall", "handheld"] = "floor"
    mass: Kilograms | None = None
    triangles: Annotated[int, Field(ge=12)] | None = None  # a budget for the whole asset
    parameters: dict[Name, Choice] = {}
    dimensions: dict[str, Value] = {}
    mirrored: bool = False  # the whole asset, in X, after each instance's placement
    materials: dict[Name, NamedMaterial] = {}
    parts: tuple[Part, ...] = Field(min_length=1, max_length=MAX_PARTS)
    joints: tuple[Joint, ...] = Field((), max_length=MAX_INSTANCES)
    loops: tuple[Loop, ...] = Field((), max_length=100)
    aliases: dict[Name, Alias] = {}  # what the exports call an instance or a joint

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        if sum(len(part.instance_names) for part in self.parts) > MAX_INSTANCES:
            raise ValueError(f"parts: more than the limit of {MAX_INSTANCES} instances")
        names = [part.name for part in self.parts]
        names += [name for part in self.parts if part.instances for name in part.instance_names]
        counts = Counter(name.lower() for name in names)
        flexible = {name for part in self.parts if part.flexible for name in (part.name, *part.instance_names)}
        faults = []
        if repeated := [name for name in names if counts[name.lower()] > 1]:
            faults.append(f"parts: the names {', '.join(repeated[:8])} are the same or differ only in case")
        for part in self.parts:
            _identifier(part.instance_names[-1])
            if part.material and part.material not in self.materials:
                faults.append(f"parts[{part.name}].material: {part.material!r} is not in materials")
            if any(copy.along for copy in part.instances):
                kinds = [joint.type for joint in self.joints if joint.child == part.name]
                faults += [f"parts[{part.name}].instances: along needs a path joint to it"] * (kinds != ["path"])
            if unknown := set(part.clear_of) - set(names):
                faults.append(f"parts[{part.name}].clear_of: no part is named {', '.join(sorted(unknown))}")
            if part.flexible and (unknown := set(part.flexible.ties) - (set(names) - flexible)):
                faults.append(f"parts[{part.name}].flexible.ties: no rigid part is named {', '.join(sorted(unknown))}")
        sites = Counter(name for part in self.parts for site in part.sites for name in part.names_of(site))
        taken = {*names, *(joint.name for joint in self.joints)}
        if repeated := [name for name, count in sites.items() if count > 1 or name in taken]:
            faults.append(f"sites: another site, a part or a joint has the name {', '.join(repeated[:8])}")
        for group in (names, [joint.name for joint in self.joints]):
            spellings = Counter(spelling for name in set(group) for spelling in {name, self.alias(name)})
            if repeated := [spelling for spelling, count in spellings.items() if count > 1]:
                faults.append(f"aliases: two parts, or two joints, would have the name {', '.join(repeated[:8])}")
        if faults:
            raise ValueError("\n".join(faults))
        return self

    @property
    def has_original(self) -> bool:
        return any(part.is_original for part in self.parts)

    @property
    def most_triangles(self) -> int | None:
        """A requirement, which the full meshes must meet. `triangles` may be left to the game export."""
        limits = (one.allowed[1] for one in self.requirements if one.measure == "triangles" and not one.part)
        return min(map(int, filter(math.isfinite, limits)), default=None)

    def alias(self, name: str) -> str:
        return self.aliases.get(name, name)

    def part(self, name: str) -> Part:
        return {part.name: part for part in self.parts}[name]
