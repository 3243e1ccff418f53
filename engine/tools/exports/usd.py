"""artifacts/object.usdz: UsdPhysics, with PhysX's and Newton's attributes for what that has no words for."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint, Loop
from ...geometry.arrays import Array, unit
from ...geometry.transforms import quaternion
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..physics.primitives import Collider
from ..physics.sites import FRONT
from ..render.textures import texture_maps
from .description import write_description
from .frames import unused
from .mjcf import COUPLING, JOINT
from .model import Link, Model, model_of, plain
from .skinned_links import patch_notes
from .stamps import Export, unless_current
from .thumbnail import thumbnail
from .trackless import trackless
from .usd_looks import add_labels, add_material, add_mesh, add_surface, packaged_name
from .usda import Prim, package, quoted, spelt

THUMBNAIL = ".thumbs/256x256/object.usdz.png"  # where SimReady looks for it
PHYSICAL_OBJECT = "Q223557"  # in Wikidata: SimReady wants a class, and this one is true of any asset
MANY_TURNS = 1000 * math.tau  # PhysX gears only joints that have limits


def export_usd(workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        model = model_of(workspace, assembly)
        written, findings = trackless(model)
        stage = _Stage(workspace, written)
        images = {packaged_name(image): image.read_bytes() for image in sorted(stage.images)}
        write_file(path.parent / THUMBNAIL, thumbnail(model))
        companions = [path.parent / THUMBNAIL, write_description(model, path.parent)]
        write_file(path, package({"object.usda": stage.text().encode(), **images}))
        return Export(path, patch_notes(model.skinned, "The USD"), findings, companions)

    return unless_current(workspace, assembly, "object.usdz", write)


def _place(prim: Prim, frame: Array, scale: Array | None = None) -> Prim:
    prim.set("double3", "xformOp:translate", frame[:3, 3].round(9))
    prim.set("quatf", "xformOp:orient", quaternion(frame[:3, :3]).round(9))
    if scale is not None:
        prim.set("float3", "xformOp:scale", scale)
    order = ["xformOp:translate", "xformOp:orient", "xformOp:scale"]
    prim.set("uniform token[]", "xformOpOrder", order[: 2 if scale is None else 3])
    return prim


class _Stage:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self._model, mechanism, assembly = model, model.mechanism, model.mechanism.assembly
        self._root = root = Prim("Xform", model.name)
        root.metadata.append('kind = "component"')
        root.set("custom uniform vector3f", "simready:assetFrame:forwardDirection", FRONT)
        self._label = plain(assembly.design.robot_name.replace("_", " ")) or "asset"
        add_labels(root, "class", self._label)
        add_labels(root, "wikidata_qcode", PHYSICAL_OBJECT)
        maps = {material: texture_maps(workspace, material) for material in model.materials}
        self.images: set[Path] = {path for each in maps.values() for path in vars(each).values() if path}
        scope = root.child("Scope", "Materials")
        self._materials = {one: add_material(scope, name, one, maps[one]) for one, name in model.materials.items()}
        scope = root.child("Scope", "Bodies")
        self._bodies = {body: self._body(scope, members) for body, members in mechanism.bodies.items()}
        self._filter_pairs()
        if mechanism.motions:
            self._add_joints(root.child("Scope", "Joints"))
        if loops := [loop for loop in assembly.loops if mechanism.body_of[loop.a] != mechanism.body_of[loop.b]]:
            scope = root.child("Scope", "Loops")
            for number, loop in enumerate(loops):
                pin = self._between(scope.child("PhysicsRevoluteJoint", f"loop_{number}"), loop.a, loop.b, loop)
                pin.set("uniform bool", "physics:excludeFromArticulation", True)
                _stiffen(pin, COUPLING)
        base, anchored = self._bodies[assembly.root], assembly.design.mounting == "wall"
        if anchored:
            root.child("PhysicsFixedJoint", "Anchor").relate("physics:body1", base)
        if mechanism.motions:
            (root if anchored else base).schemas.append("PhysicsArticulationRootAPI")

    def text(self) -> str:
        model = self._model
        provenance = {
            ("string", "author"): "OpenTopos",
            ("string", "asset_name"): model.name,
            ("string", "asset_type"): "prop",
            ("string", "asset_license"): "NOASSERTION",  # that is for its owner to say
            ("string", "category"): self._label,
            ("string", "source_file"): "design.json",
            ("string", "usd_date_generated"): date.today().isoformat(),
            ("string", "qcode"): PHYSICAL_OBJECT,
            ("int", "rigid_body_count"): len(self._bodies),
            ("float3", "asset_extents"): np.ptp(model.mechanism.assembly.bounds, axis=0),
            ("float", "mass"): model.mass,
        }
        fields = (f"{kind} {name} = {spelt(kind, value)}" for (kind, name), value in provenance.items())
        header = ["#usda 1.0", "(", "customLayerData = {", "dictionary SimReady_Metadata = {", *fields, "}", "}"]
        header += [f"defaultPrim = {quoted(model.name)}", "kilogramsPerUnit = 1", "metersPerUnit = 1", 'upAxis = "Z"']
        return "\n".join([*header, ")", *self._root.lines(), ""])

    def _named(self, parent: Prim, kind: str, name: str, *schemas: str) -> Prim:
        """A prim's name is an identifier, so any other alias is only shown."""
        alias = self._model.alias(name)
        prim = parent.child(kind, alias if alias.isascii() and alias.isidentifier() else name, *schemas)
        prim.metadata += [f"displayName = {quoted(alias)}"] if alias != prim.name else []
        return prim

    def _body(self, scope: Prim, members: list[str]) -> Prim:
        """Instances on fixed joints make one rigid body: simulators limit how many links an articulation has."""
        first, inertial = self._model.links[members[0]], self._model.inertial_of(members)
        body = _place(self._named(scope, "Xform", members[0], "PhysicsRigidBodyAPI", "PhysicsMassAPI"), first.frame)
        moments, axes = inertial.principal()
        body.set("float", "physics:mass", inertial.mass)
        body.set("point3f", "physics:centerOfMass", inertial.center)
        body.set("float3", "physics:diagonalInertia", moments)
        body.set("quatf", "physics:principalAxes", quaternion(axes))
        for name in members:
            link = self._model.links[name]
            self._instance(_place(self._named(body, "Xform", name), link.offset_in(first) @ link.placement), link)
        return body

    def _instance(self, prim: Prim, link: Link) -> None:
        add_labels(prim, "class", link.label)
        sites = [site.name for site in link.sites]
        for index, surface in enumerate(link.surfaces + link.patches):
            add_surface(prim, unused(f"visual_{index}", sites), surface, self._materials[surface.material])
        for index, collider in enumerate(link.colliders):
            shape = _collider(prim, unused(f"collider_{index}", sites), collider)
            shape.schemas += ["PhysicsCollisionAPI", "MaterialBindingAPI"]
            shape.set("uniform token", "purpose", "guide")
            shape.relate("material:binding:physics", self._materials[link.material])
        for site in link.sites:
            marker = _place(prim.child("Xform", site.name), np.linalg.inv(link.placement) @ link.frame_of(site))
            add_labels(marker, "site", site.kind)

    def _filter_pairs(self) -> None:
        body_of, filtered = self._model.mechanism.body_of, defaultdict[str, set[str]](set)
        for a, b in self._model.contacts.excluded:
            filtered[body_of[a]].add(body_of[b])
        for body, others in filtered.items():
            self._bodies[body].schemas.append("PhysicsFilteredPairsAPI")
            self._bodies[body].relate("physics:filteredPairs", *(self._bodies[other] for other in sorted(others)))

    def _between(self, prim: Prim, a: str, b: str, pin: Joint | Loop) -> Prim:
        """The joint's frame in both bodies, with its X along the axis. The two coincide at the value 0."""
        axis, frame = np.array(pin.axis), np.eye(4)
        across = unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
        frame[:3] = np.column_stack([axis, across, np.cross(axis, across), np.array(pin.origin_xyz)])
        to_zero = self._model.mechanism.motions[pin.name].at(-pin.rest) if isinstance(pin, Joint) else np.eye(4)
        prim.set("uniform token", "physics:axis", "X")
        for side, body in enumerate(self._model.mechanism.body_of[name] for name in (a, b)):
            prim.relate(f"physics:body{side}", self._bodies[body])
            local = np.linalg.inv(self._model.links[body].frame) @ (frame if side else to_zero @ frame)
            prim.set("point3f", f"physics:localPos{side}", local[:3, 3].round(9))
            prim.set("quatf", f"physics:localRot{side}", quaternion(local[:3, :3]))
        return prim

    def _add_joints(self, scope: Prim) -> None:
        """In UsdPhysics' units: degrees for turns."""
        model, motions = self._model, self._model.mechanism.motions
        kinds = {name: "PhysicsPrismaticJoint" if m.slides else "PhysicsRevoluteJoint" for name, m in motions.items()}
        prims = {name: self._named(scope, kind, name) for name, kind in kinds.items()}
        scales = {name: 1 if motion.slides else math.degrees(1) for name, motion in motions.items()}
        geared = {motion.source for motion in motions.values() if motion.joint.mimic}
        for name, motion in motions.items():
            joint, prim, scale = motion.joint, prims[name], scales[name]
            self._between(prim, joint.parent, joint.child, joint)
            widest = MANY_TURNS * max(abs(motion.multiplier), 1)
            if limit := model.limit(joint) or ((-widest, widest) if motion.source in geared else None):
                prim.set("float", "physics:lowerLimit", limit[0] * scale)
                prim.set("float", "physics:upperLimit", limit[1] * scale)
            self._add_dynamics(prim, joint, "linear" if motion.slides else "angular", scale)
            if joint.mimic:
                # PhysX holds position + gearing * the leader's at zero. Newton would take that gearing as per radian.
                prim.schemas += ["PhysxMimicJointAPI:rotX", "NewtonMimicAPI"]
                prim.relate("physxMimicJoint:rotX:referenceJoint", prims[motion.source])
                prim.set("float", "physxMimicJoint:rotX:gearing", -motion.multiplier * scale / scales[motion.source])
                prim.relate("newton:mimicJoint", prims[motion.source])
                prim.set("float", "newton:mimicCoef1", motion.multiplier)
                if offset := model.mimic_offset(motion) * scale:
                    prim.set("float", "physxMimicJoint:rotX:offset", -offset)
                    prim.set("float", "newton:mimicCoef0", offset)

    def _add_dynamics(self, prim: Prim, joint: Joint, axis: str, scale: float) -> None:
        own = self._model.behaviours[joint.name]
        prim.schemas += [f"PhysxJointAxisAPI:{axis}", "NewtonJointAPI"]
        numbers = {
            f"physxJointAxis:{axis}:staticFrictionEffort": own.friction,
            f"physxJointAxis:{axis}:dynamicFrictionEffort": own.friction,
            f"physxJointAxis:{axis}:armature": own.armature,
            "newton:friction": own.friction,
            "newton:armature": own.armature,
        }
        if own.kind:
            numbers[f"physxJointAxis:{axis}:maxJointVelocity"] = own.velocity * scale
        if not joint.mimic and (own.damping or own.stiffness or own.kind):  # PhysX refuses a drive on a mimic
            prim.schemas.append(f"PhysicsDriveAPI:{axis}")
            drive = {"stiffness": own.stiffness / scale, "damping": own.damping / scale, "maxForce": own.effort}
            target = slack = own.spring_rest + joint.rest
            if own.damping and (limit := self._model.limit(joint)):
                # Newton moves a target beyond the limits to their middle. A target velocity gives the same preload.
                target = min(max(slack, limit[0]), limit[1])
                drive["targetVelocity"] = own.stiffness * (slack - target) / own.damping * scale
            drive["targetPosition"] = target * scale
            numbers |= {f"drive:{axis}:physics:{name}": value for name, value in drive.items()}
        for name, value in numbers.items():
            prim.set("float", name, value)
        _stiffen(prim, {**JOINT, **COUPLING} if joint.mimic else JOINT)


def _stiffen(joint: Prim, settings: Mapping[str, Sequence[float]]) -> None:
    """For Newton's MuJoCo solver, as in the MJCF."""
    for name, values in settings.items():
        joint.set("uniform double[]", f"mjc:{name}", values)


def _collider(parent: Prim, name: str, collider: Collider) -> Prim:
    if collider.mesh:
        prim = add_mesh(parent, name, collider.mesh.points, collider.mesh.triangles)
        prim.set("normal3f[]", "normals", collider.mesh.normals.round(4), "uniform")
        prim.schemas.append("PhysicsMeshCollisionAPI")
        prim.set("uniform token", "physics:approximation", "convexHull")
        return prim
    if collider.kind == "box":
        prim = _place(parent.child("Cube", name), collider.frame, collider.half)
        prim.set("double", "size", 2)
        prim.set("float3[]", "extent", [(-1, -1, -1), (1, 1, 1)])
        return prim
    prim = _place(parent.child(collider.kind.title(), name), collider.frame)
    prim.set("float3[]", "extent", [-collider.half, collider.half])
    prim.set("double", "radius", collider.radius)
    if collider.kind != "sphere":
        prim.set("double", "height", 2 * collider.half_length)
        prim.set("uniform token", "axis", "Z")
    return prim
