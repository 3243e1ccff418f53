"""Runs in a Blender window, after window_agent.py and artist.py: random steps, each with its own undo step.

`record` holds what the user's data was after each step. Nothing but their next step, or an undo, may change that.
"""

# ruff: noqa: F821
import random
import zlib
from collections import Counter

import bmesh
import bpy

MOST_ASSETS, UNDO_DEPTH = 3, 20
WITH_UNDO = ("EXEC_DEFAULT", True)


def assets():
    return addon("opentopos_addon.scene.assets").assets_in(bpy.context.scene)


def mesh_sum(obj):
    """Through bmesh, which is also right in Edit Mode."""
    mesh = bmesh.from_edit_mesh(obj.data) if obj.data.is_editmode else bmesh.new()
    if not obj.data.is_editmode:
        mesh.from_mesh(obj.data)
    uvs, colors = mesh.loops.layers.uv, mesh.verts.layers.float_color
    values = [
        [(vertex.co[:], [vertex[layer][:] for layer in colors.values()]) for vertex in mesh.verts],
        [edge.seam for edge in mesh.edges],
        [[[loop[layer].uv[:] for layer in uvs.values()] for loop in face.loops] for face in mesh.faces],
    ]
    return zlib.crc32(repr(values).encode())


def users_data():
    """Of what the steps have marked as `mine`."""
    found = {}
    for obj in (obj for obj in bpy.data.objects if "mine" in obj):
        found[obj.name] = [round(value, 5) for value in (obj.scale if obj.type != "MESH" else ())]
        if obj.type == "MESH":
            own = [one.name for one in obj.data.materials if one and "opentopos" not in one]
            found[obj.name] = [mesh_sum(obj), len(obj.modifiers), obj.vertex_groups.keys(), own]
    for material in (one for one in bpy.data.materials if "mine" in one):
        found[f"material {material['mine']}"] = shader_of(material).inputs["Base Color"].default_value[:]
    for asset in assets():
        for name in asset.collection.get("deleted", "").split():
            found[f"{asset.collection.name} has {name}"] = name in asset.objects("part")
    return found


class RestlessArtist:
    def __init__(self, seed, folder):
        self.random, self.folder, self.done = random.Random(seed), folder, Counter()
        self.runs = addon("opentopos_addon.client.runs")
        bpy.ops.ed.undo_push()
        self.record, self.position, self.oldest = [users_data()], 0, 0

    def check(self, after):
        now, expected = users_data(), self.record[self.position]
        changed = {key: (value, now.get(key)) for key, value in expected.items() if now.get(key) != value}
        assert not changed, f"after {after}: {changed}"
        faults = [outcome.message for _, outcome in self.runs.outcomes.values() if outcome.is_error]
        assert not faults, f"after {after}: {faults}"

    def step(self):
        """Returns what it did."""
        self.check("the add-on's own work")
        steps = {"undo": 3, "redo": 5, "export": 2, "generate": 3, "tab": 2, "scale_mesh": 3}
        if bpy.context.mode == "OBJECT":
            steps |= dict.fromkeys(("rework", "modifier", "colour", "knob", "hinge", "scale", "select"), 1)
            steps |= {"scale_mesh": 0, "duplicate": 1, "delete_part": 1, "delete_asset": 0.3, "new_version": 1}
        while True:
            name = self.random.choices(list(steps), list(steps.values()))[0]
            asset = self.random.choice(assets() or [None])
            parts = [obj for _, obj in sorted(asset.objects("part").items())] if asset else []
            part = self.random.choice(parts) if parts else None
            if not part and name not in ("undo", "redo", "generate"):
                steps[name] /= 2
                steps["wait"] = 1
            if name == "wait" or ((part or name in ("undo", "redo", "generate")) and self._take(name, asset, part)):
                self.done[name] += 1
                self.done["during a generation"] += any(run.command == "make" for run in self.runs.running.values())
                return name

    def _take(self, name, asset, part):
        outcome = getattr(self, name)(asset, part)
        if outcome is None:
            bpy.ops.ed.undo_push(message=name)
        if outcome in (None, "pushed"):
            self.position += 1
            self.record[self.position :] = [users_data()]
            self.oldest = max(self.oldest, self.position - UNDO_DEPTH)
        self.check(name)
        return outcome is not False

    # A step returns False if it can't be taken now, True if it changes no data, and None if it needs an undo step.

    def undo(self, *_):
        if self.position == self.oldest:
            return False
        bpy.ops.ed.undo()
        self.position -= 1
        return True

    def redo(self, *_):
        if self.position + 1 == len(self.record):
            return False
        bpy.ops.ed.redo()
        self.position += 1
        return True

    def _choose(self, asset):
        addon("opentopos_addon.selection").choose_asset(bpy.context, asset)

    def export(self, asset, _part):
        self._choose(asset)
        return bpy.ops.opentopos.export.poll() and bool(bpy.ops.opentopos.export(formats={"glb"}))

    def generate(self, *_):
        if len(assets()) >= MOST_ASSETS or any(run.command == "make" for run in self.runs.running.values()):
            return False
        bpy.ops.opentopos.generate(prompt="a chest", output_dir=f"{self.folder}/chest{self.done['generate']}")
        return None

    def new_version(self, asset, part):
        script = asset.folder / "src" / "parts" / f"{part['opentopos']['part']}.py"
        if asset.folder in self.runs.running or not script.is_file():
            return False
        script.write_text(script.read_text().replace(".width = ", ".width = 0.9 * "))
        bpy.ops.opentopos.load(directory=str(asset.folder))
        return None

    def tab(self, _asset, part):
        active = bpy.context.view_layer.objects.active
        if not (active and active.data and "mine" in active):
            return self.modifier(None, part)
        bpy.ops.object.editmode_toggle(*WITH_UNDO)
        return "pushed"

    def scale_mesh(self, *_):
        obj = bpy.context.view_layer.objects.active
        for vertex in bmesh.from_edit_mesh(obj.data).verts:
            vertex.co *= 1.01
        bmesh.update_edit_mesh(obj.data)

    def rework(self, _asset, part):
        if len(part.data.uv_layers) != 1:
            return False
        rework_lid(part)
        part["mine"] = True
        return None

    def modifier(self, _asset, part):
        activate(part)
        part.modifiers.new("Weld", "WELD")
        part["mine"] = True

    def colour(self, _asset, part):
        if not part.data.materials:
            return False
        material = part.data.materials[0]
        material["mine"] = material.get("mine", self.random.random())
        shader_of(material).inputs["Metallic"].default_value = self.random.random()
        shader_of(material).inputs["Base Color"].default_value = (self.random.random(), 0.2, 0.2, 1)
        for other in bpy.data.materials:  # a duplicate of the asset has a copy of it
            if other != material and other.get("mine") == material["mine"]:
                other["mine"] = self.random.random()
        return None

    def knob(self, _asset, part):
        add_knob(part)["mine"] = True

    def hinge(self, asset, _part):
        if not (hinge := asset.objects("joint").get("lid_hinge")):
            return False
        hinge.location.y += 0.001
        return None

    def scale(self, asset, _part):
        asset.root.scale *= self.random.choice((0.8, 1.25))
        asset.root["mine"] = True

    def select(self, _asset, part):
        activate(part)

    def _members(self, asset):
        return [asset.root, *(obj for obj in asset.root.children_recursive if obj.visible_get())]

    def duplicate(self, asset, part):
        activate(*(self._members(asset) if len(assets()) < MOST_ASSETS else [part]))
        bpy.ops.object.duplicate()

    def delete_part(self, asset, part):
        if len(asset.objects("part")) <= 3 or "tree" not in asset.collection["opentopos"]:
            return False
        asset.collection["deleted"] = f"{asset.collection.get('deleted', '')} {part['opentopos']['name']}"
        activate(part)
        bpy.ops.object.delete()
        return None

    def delete_asset(self, asset, _part):
        bpy.data.batch_remove([*asset.collection.all_objects, asset.collection])

    def finished_assets(self):
        is_built = addon("opentopos_addon.scene.tags").is_built
        return [one for one in assets() if one.objects("part") and all(map(is_built, one.objects("part").values()))]

    def shown_bounds(self, asset):
        """In the GLB's axes, with the root at the origin."""
        depsgraph, points = bpy.context.evaluated_depsgraph_get(), []
        for obj in (obj.evaluated_get(depsgraph) for obj in asset.root.children_recursive if obj.type == "MESH"):
            points += [obj.matrix_world @ vertex.co - asset.root.location for vertex in obj.data.vertices]
        columns = list(zip(*((x, z, -y) for x, y, z in points), strict=True))
        return [[pick(column) for column in columns] for pick in (min, max)]
