"""The USD stage of an asset: rigid bodies, their meshes and materials, and the joints between them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Kind, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

Entry = Mapping[str, Any]
Types = Sdf.ValueTypeNames


def write_stage(asset: Entry, arrays: Entry, path: Path) -> None:
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    root = UsdGeom.Xform.Define(stage, f"/{asset['name']}").GetPrim()
    stage.SetDefaultPrim(root)
    Usd.ModelAPI(root).SetKind(Kind.Tokens.component)

    def inside(scope: str, entry: Entry) -> Any:
        return UsdGeom.Scope.Define(stage, root.GetPath().AppendChild(scope)).GetPath().AppendChild(entry["name"])

    materials = {entry["name"]: _material(stage, inside("Materials", entry), entry) for entry in asset["materials"]}
    bodies = {body["name"]: _body(stage, inside("Bodies", body), body, arrays, materials) for body in asset["bodies"]}
    for entry in asset["joints"]:
        _joint(stage, inside("Joints", entry), entry, bodies)
    for entry in asset["loops"]:
        pin = _between(UsdPhysics.RevoluteJoint.Define(stage, inside("Loops", entry)), entry, bodies)
        pin.CreateExcludeFromArticulationAttr(True)
    base = stage.GetPrimAtPath(bodies[asset["bodies"][0]["name"]])
    if asset["anchored"]:
        anchor = UsdPhysics.FixedJoint.Define(stage, root.GetPath().AppendChild("Anchor"))
        anchor.CreateBody1Rel().SetTargets([base.GetPath()])
    if asset["joints"]:
        UsdPhysics.ArticulationRootAPI.Apply(root if asset["anchored"] else base)
    stage.GetRootLayer().Export(str(path))


def _body(stage: Any, path: Any, body: Entry, arrays: Entry, materials: Entry) -> Any:
    frame = UsdGeom.Xform.Define(stage, path)
    frame.AddTranslateOp().Set(Gf.Vec3d(*body["position"]))
    UsdPhysics.RigidBodyAPI.Apply(frame.GetPrim())
    mass = UsdPhysics.MassAPI.Apply(frame.GetPrim())
    mass.CreateMassAttr(body["mass"])
    mass.CreateCenterOfMassAttr(Gf.Vec3f(*body["center"]))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*body["moments"]))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(*body["axes"]))
    for instance in body["instances"]:
        _instance(stage, path.AppendChild(instance["name"]), instance, arrays, materials)
    return path


def _instance(stage: Any, path: Any, instance: Entry, arrays: Entry, materials: Entry) -> None:
    frame = UsdGeom.Xform.Define(stage, path)
    frame.AddTranslateOp().Set(Gf.Vec3d(*instance["position"]))
    frame.AddOrientOp().Set(Gf.Quatf(*instance["orientation"]))
    for index, surface in enumerate(instance["surfaces"]):
        key = surface["arrays"]
        mesh = _mesh(stage, path.AppendChild(f"visual_{index}"), arrays, key)
        mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(np.ascontiguousarray(arrays[f"{key}.normals"], np.float32)))
        mesh.SetNormalsInterpolation(UsdGeom.Tokens.vertex)
        mesh.CreateDoubleSidedAttr(True)
        uvs = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Types.TexCoord2fArray, UsdGeom.Tokens.vertex)
        uvs.Set(Vt.Vec2fArray.FromNumpy(np.ascontiguousarray(arrays[f"{key}.uvs"], np.float32)))
        for layer in surface["layers"]:
            values = np.ascontiguousarray(arrays[f"{key}.{layer}"], np.float32)
            kind, array = (
                (Types.TexCoord2fArray, Vt.Vec2fArray) if "st" in layer else (Types.Color4fArray, Vt.Vec4fArray)
            )
            UsdGeom.PrimvarsAPI(mesh).CreatePrimvar(layer, kind, UsdGeom.Tokens.vertex).Set(array.FromNumpy(values))
        UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(materials[surface["material"]])
    for index, key in enumerate(instance["hulls"]):
        mesh = _mesh(stage, path.AppendChild(f"hull_{index}"), arrays, key)
        mesh.CreatePurposeAttr(UsdGeom.Tokens.guide)
        UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
        UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
        binding = UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim())
        binding.Bind(materials[instance["contact_material"]], UsdShade.Tokens.weakerThanDescendants, "physics")


def _mesh(stage: Any, path: Any, arrays: Entry, key: str) -> Any:
    vertices = np.ascontiguousarray(arrays[f"{key}.vertices"], np.float32)
    triangles = np.ascontiguousarray(arrays[f"{key}.triangles"], np.int32)
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(vertices))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3, np.int32)))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.ravel()))
    mesh.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(np.array([vertices.min(axis=0), vertices.max(axis=0)])))
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    return mesh


def _shader(stage: Any, path: Any, kind: str) -> Any:
    shader = UsdShade.Shader.Define(stage, path)
    shader.CreateIdAttr(kind)
    return shader


def _material(stage: Any, path: Any, entry: Entry) -> Any:
    material = UsdShade.Material.Define(stage, path)
    contact = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    contact.CreateStaticFrictionAttr(entry["friction"])
    contact.CreateDynamicFrictionAttr(entry["friction"])
    surface = _shader(stage, path.AppendChild("Surface"), "UsdPreviewSurface")
    surface.CreateInput("diffuseColor", Types.Color3f).Set(Gf.Vec3f(*entry["color"][:3]))
    for name, value in (
        ("opacity", entry["color"][3]),
        ("metallic", entry["metallic"]),
        ("roughness", entry["roughness"]),
    ):
        surface.CreateInput(name, Types.Float).Set(value)
    if "emission" in entry:
        surface.CreateInput("emissiveColor", Types.Color3f).Set(Gf.Vec3f(*entry["emission"]))
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", Types.Token))
    for role, file in entry["maps"].items():
        texture = _texture(stage, path, role, Path(file).name)
        if role == "base_color":
            surface.GetInput("diffuseColor").ConnectToSource(texture.CreateOutput("rgb", Types.Float3))
            if entry.get("has_alpha_map"):
                surface.GetInput("opacity").ConnectToSource(texture.CreateOutput("a", Types.Float))
        elif role == "emission":
            surface.GetInput("emissiveColor").ConnectToSource(texture.CreateOutput("rgb", Types.Float3))
        elif role == "normal":
            texture.CreateInput("scale", Types.Float4).Set(Gf.Vec4f(2, 2, 2, 1))
            texture.CreateInput("bias", Types.Float4).Set(Gf.Vec4f(-1, -1, -1, 0))
            surface.CreateInput("normal", Types.Normal3f).ConnectToSource(texture.CreateOutput("rgb", Types.Float3))
        else:
            surface.GetInput("roughness").ConnectToSource(texture.CreateOutput("g", Types.Float))
            surface.GetInput("metallic").ConnectToSource(texture.CreateOutput("b", Types.Float))
    return material


def _texture(stage: Any, material: Any, role: str, file: str) -> Any:
    reader = _shader(stage, material.AppendChild("Coordinates"), "UsdPrimvarReader_float2")
    reader.CreateInput("varname", Types.String).Set("st")
    texture = _shader(stage, material.AppendChild(role), "UsdUVTexture")
    texture.CreateInput("file", Types.Asset).Set(f"./textures/{file}")
    texture.CreateInput("st", Types.Float2).ConnectToSource(reader.CreateOutput("result", Types.Float2))
    texture.CreateInput("sourceColorSpace", Types.Token).Set("sRGB" if role in ("base_color", "emission") else "raw")
    for wrap in ("wrapS", "wrapT"):
        texture.CreateInput(wrap, Types.Token).Set("repeat")
    return texture


def _between(joint: Any, entry: Entry, bodies: Entry) -> Any:
    joint.CreateAxisAttr(UsdPhysics.Tokens.x)
    joint.CreateBody0Rel().SetTargets([bodies[entry["bodies"][0]]])
    joint.CreateBody1Rel().SetTargets([bodies[entry["bodies"][1]]])
    joint.CreateLocalPos0Attr(Gf.Vec3f(*entry["positions"][0]))
    joint.CreateLocalPos1Attr(Gf.Vec3f(*entry["positions"][1]))
    joint.CreateLocalRot0Attr(Gf.Quatf(*entry["orientation"]))
    joint.CreateLocalRot1Attr(Gf.Quatf(*entry["orientation"]))
    return joint


def _joint(stage: Any, path: Any, entry: Entry, bodies: Entry) -> None:
    schema = UsdPhysics.PrismaticJoint if entry["slides"] else UsdPhysics.RevoluteJoint
    joint = _between(schema.Define(stage, path), entry, bodies)
    if entry["limit"]:
        joint.CreateLowerLimitAttr(entry["limit"][0])
        joint.CreateUpperLimitAttr(entry["limit"][1])
    prim = joint.GetPrim()
    drive = UsdPhysics.DriveAPI.Apply(prim, "linear" if entry["slides"] else "angular")
    drive.CreateStiffnessAttr(0.0)
    drive.CreateDampingAttr(entry["damping"])
    drive.CreateMaxForceAttr(entry["effort"])
    # UsdPhysics has no words for these.
    for name in ("friction", "velocity"):
        prim.CreateAttribute(f"opentopos:{name}", Types.Float).Set(entry[name])
    if entry["mimic"]:
        leader, multiplier = entry["mimic"]
        # PhysX's schema holds position + gearing * the leader's position at zero.
        prim.AddAppliedSchema("PhysxMimicJointAPI:rotX")
        reference = prim.CreateRelationship("physxMimicJoint:rotX:referenceJoint", custom=False)
        reference.SetTargets([path.GetParentPath().AppendChild(leader)])
        prim.CreateAttribute("physxMimicJoint:rotX:gearing", Types.Float, custom=False).Set(-multiplier)
