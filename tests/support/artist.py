"""What an artist does to the chest. Needs only Blender, so that a real window can run it too."""

import bpy

RED, BLUE, GREEN = (0.8, 0.02, 0.01, 1), (0.01, 0.03, 0.7, 1), (0, 1, 0, 1)
SCALE = 2


def activate(*objects):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def shader_of(material):
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def new_material(name, color=(1, 1, 1, 1)):
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    shader_of(material).inputs["Base Color"].default_value = color
    return material


def painted_material():
    """With an image that has been painted and not saved."""
    material, image = new_material("My Paint"), bpy.data.images.new("Painted", 4, 4)
    image.pixels = [1, 0.5, 0, 1] * 16
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    material.node_tree.links.new(texture.outputs[0], shader_of(material).inputs["Base Color"])
    return material


def rework_lid(lid):
    activate(lid)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.tris_convert_to_quads()
    bpy.ops.mesh.mark_seam()
    bpy.ops.uv.smart_project()
    bpy.ops.object.mode_set(mode="OBJECT")
    mesh = lid.data
    mesh.materials[0] = painted_material()
    mesh.uv_layers.new(name="Lightmap").uv.foreach_set("vector", [0.25, 0.625] * len(mesh.loops))
    mesh.color_attributes.new("Dirt", "FLOAT_COLOR", "POINT").data.foreach_set("color", GREEN * len(mesh.vertices))
    lid.vertex_groups.new(name="Rim").add([0, 1], 0.5, "REPLACE")
    max(mesh.vertices, key=lambda vertex: vertex.co[:][::-1]).co.z += 0.01


def add_knob(part):
    bpy.ops.mesh.primitive_cube_add(size=0.02)
    knob = bpy.context.view_layer.objects.active
    knob.name, knob.parent, knob.location = "My Knob", part, (0, -0.25, 0.029)
    knob.data.materials.append(new_material("Knob Blue", BLUE))
    return knob


def make_every_edit():
    objects = bpy.data.objects
    rework_lid(objects["Lid"])
    shader_of(bpy.data.materials["paint"]).inputs["Base Color"].default_value = RED
    objects["Leg_0"].modifiers.new("More", "SUBSURF").subdivision_type = "SIMPLE"
    add_knob(objects["Lid"])
    activate(objects["Leg_3"])
    bpy.ops.object.delete()
    objects["chest root"].scale *= SCALE


def contents(obj):
    """Everything of an object that is its owner's."""
    mesh = obj.data
    return {
        "vertices": [[*vertex.co, *(group.weight for group in vertex.groups)] for vertex in mesh.vertices],
        "faces": [list(face.vertices) for face in mesh.polygons],
        "seams": [edge.use_seam for edge in mesh.edges],
        "uvs": {layer.name: [list(uv.vector) for uv in layer.uv] for layer in mesh.uv_layers},
        "colors": {layer.name: [list(item.color) for item in layer.data] for layer in mesh.color_attributes},
        "groups": [group.name for group in obj.vertex_groups],
        "modifiers": [modifier.type for modifier in obj.modifiers],
        "materials": [
            [one.name, list(shader_of(one).inputs["Base Color"].default_value), len(one.node_tree.nodes)]
            for one in mesh.materials
        ],
    }


def scene_contents():
    parts = {
        obj.name: [contents(obj), obj.parent.name] for obj in bpy.data.objects if obj.type == "MESH" and obj.parent
    }
    return {**parts, "scale": list(bpy.data.objects["chest root"].scale)}


def corners():
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    return [value for obj in meshes for value in obj.matrix_world @ obj.data.vertices[0].co]
