"""One asset in a scene: a collection, a root empty, and the objects tagged with its id."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import bpy
from bpy.types import Armature, Collection, Material, Mesh, Object, Scene

from ...engine.substrate.files import digest
from .tags import json_field, set_tag, tag_of

Role = Literal["root", "part", "joint", "pivot", "skin"]
ROLES: tuple[Role, ...] = get_args(Role)
FORMAT = 2  # of the tags; 0.1.0's have no number


@dataclass(frozen=True)
class Asset:
    """Holds datablocks, which undo invalidates: look an asset up again rather than keeping it."""

    scene: Scene
    collection: Collection

    @classmethod
    def create(cls, scene: Scene, name: str, folder: str) -> "Asset":
        """A new, empty asset at the 3D cursor, at its true size in the scene's units."""
        collection = bpy.data.collections.new(name)
        set_tag(collection, id=uuid.uuid4().hex, folder=folder, given_name=collection.name)
        scene.collection.children.link(collection)
        asset = cls(scene, collection)
        set_tag(collection, format=FORMAT, units_per_metre=asset.units_per_metre)
        asset.ensure_root().location = scene.cursor.location
        return asset

    @property
    def id(self) -> str:
        return str(tag_of(self.collection)["id"])

    @property
    def folder(self) -> Path:
        """The workspace."""
        return Path(bpy.path.abspath(tag_of(self.collection)["folder"])).resolve()

    @property
    def is_current(self) -> bool:
        return bool(tag_of(self.collection).get("format") == FORMAT)

    @property
    def names(self) -> set[str]:
        """Of all its instances, parts and joints, the deleted ones included."""
        instances = json_field(self.collection, "tree") or {}
        return {
            *instances,
            *(name.rpartition("_")[0] for name in instances if name.endswith("_0")),
            *self.objects("joint"),
        }

    @property
    def materials(self) -> dict[str, Material]:
        """Those that came from the workspace, by their names there."""
        kept = tag_of(self.collection).get("materials", {})
        return {tag_of(material)["name"]: material for material in kept.values() if "name" in tag_of(material)}

    def keep_material(self, material: Material) -> None:
        tag = tag_of(self.collection)
        if "materials" not in tag:
            tag["materials"] = {}
        tag["materials"][digest(tag_of(material)["name"])] = material

    def drop_material(self, material: Material) -> None:
        del tag_of(self.collection)["materials"][digest(tag_of(material)["name"])]
        bpy.data.materials.remove(material)

    @property
    def units_per_metre(self) -> float:
        units = self.scene.unit_settings
        return 1.0 if units.system == "NONE" else 1 / units.scale_length

    def objects(self, role: Role) -> dict[str, Object]:
        """By their names in the design. A duplicate made by the user carries our tag too, and is passed over."""
        found: dict[str, Object] = {}
        asset_id = self.id
        for obj in self.scene.objects:
            tag = tag_of(obj)
            is_wanted = tag.get("asset") == asset_id and tag["role"] == role
            if is_wanted and (role != "part" or obj.type == "MESH"):
                found[tag["name"]] = min(obj, found[tag["name"]], key=_seniority) if tag["name"] in found else obj
        return found

    def copies(self) -> set[Object]:
        """Duplicates that the user has made of its objects."""
        asset_id, ours = self.id, {obj for role in ROLES for obj in self.objects(role).values()}
        tagged = (obj for obj in self.scene.objects if tag_of(obj).get("asset") == asset_id and obj not in ours)
        return {obj for obj in tagged if tag_of(obj)["role"] != "part" or obj.type == "MESH"}

    def identify(self, asset_id: str) -> None:
        for obj in [obj for role in ROLES for obj in self.objects(role).values()]:
            set_tag(obj, asset=asset_id)
        set_tag(self.collection, id=asset_id)

    def add(self, role: Role, name: str, label: str | None = None, data: Armature | Mesh | None = None) -> Object:
        obj = bpy.data.objects.new(label or name, data)
        set_tag(obj, asset=self.id, role=role, name=name, given_name=obj.name)
        self.collection.objects.link(obj)
        return obj

    @property
    def root(self) -> Object | None:
        return self.objects("root").get("root")

    def ensure_root(self) -> Object:
        root = self.root
        if root is None:
            root = self.add("root", "root", _root_label(self.collection.name))
            root.empty_display_size = 0.1
            agreed = (json_field(self.collection, "baseline") or {}).get("scale", (1, 1, 1))
            root.scale = [tag_of(self.collection).get("units_per_metre", self.units_per_metre) * one for one in agreed]
        return root

    def rename(self, name: str) -> None:
        """Take the design's name once it is known, unless the user has chosen another."""
        tag = tag_of(self.collection)
        if tag.get("title") == name or self.collection.name != tag["given_name"]:
            return
        self.collection.name = name
        set_tag(self.collection, title=name, given_name=self.collection.name)
        root = self.ensure_root()
        if root.name == tag_of(root)["given_name"]:
            root.name = _root_label(self.collection.name)
            set_tag(root, given_name=root.name)

    def discard_if_empty(self) -> None:
        if not self.objects("part") and len(self.collection.all_objects) <= 1:
            if root := self.root:
                bpy.data.objects.remove(root)
            bpy.data.collections.remove(self.collection)


def _seniority(block: Object | Collection) -> tuple[bool, int]:
    return block.name != tag_of(block)["given_name"], block.session_uid


def _root_label(name: str) -> str:
    # The space keeps it apart from every part's and joint's name.
    return f"{name[:50]} root"


def assets_in(scene: Scene) -> list[Asset]:
    found: dict[str, Asset] = {}
    for collection in scene.collection.children_recursive:
        tag = tag_of(collection)
        is_ours = "folder" in tag and collection.library is None
        if is_ours and (tag["id"] not in found or _seniority(collection) < _seniority(found[tag["id"]].collection)):
            found[tag["id"]] = Asset(scene, collection)
    return list(found.values())


def all_assets() -> list[Asset]:
    return [asset for scene in bpy.data.scenes for asset in assets_in(scene)]


def asset_of(scene: Scene, obj: Object | None) -> Asset | None:
    asset_id = tag_of(obj).get("asset")
    return next((asset for asset in assets_in(scene) if asset.id == asset_id), None) if asset_id else None
