"""A GLB read with nothing of the product's."""

import io
import json
import struct

import numpy as np
from PIL import Image

_COMPONENTS = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
TO_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


class Glb:
    def __init__(self, path):
        data = path.read_bytes()
        length = struct.unpack_from("<I", data, 12)[0]
        self.json, self._binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def _view(self, entry):
        view = self.json["bufferViews"][entry["bufferView"]]
        return self._binary[view["byteOffset"] : view["byteOffset"] + view["byteLength"]]

    def array(self, index):
        accessor = self.json["accessors"][index]
        return np.frombuffer(self._view(accessor), _COMPONENTS[accessor["componentType"]]).reshape(
            accessor["count"], -1
        )

    def texels(self, texture, uvs):
        """From 0 to 1, of the nearest."""
        image = self.json["images"][self.json["textures"][texture["index"]]["source"]]
        pixels = np.asarray(Image.open(io.BytesIO(self._view(image))))
        columns, rows = (uvs % 1 * pixels.shape[1::-1]).astype(int).T
        return pixels[rows, columns] / 255

    def primitives(self):
        """Of a file whose nodes don't turn: each node's name, material and (T, 3, K) attributes. In the world, Z up."""
        waiting = [(index, np.zeros(3)) for index in self.json["scenes"][0]["nodes"]]
        for index, above in waiting:
            node = self.json["nodes"][index]
            place = above + node.get("translation", 0)
            waiting += [(child, place) for child in node.get("children", ())]
            for primitive in self.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
                faces = self.array(primitive["indices"]).reshape(-1, 3)
                corners = {name: self.array(at)[faces].astype(float) for name, at in primitive["attributes"].items()}
                corners["POSITION"] += place
                for name in corners.keys() & {"POSITION", "NORMAL", "TANGENT"}:
                    corners[name][..., :3] = corners[name][..., :3] @ TO_Z_UP
                yield node["name"], self.json["materials"][primitive["material"]], corners

    def corners(self, attribute="POSITION", node=None):
        return np.concatenate([found[attribute] for name, _, found in self.primitives() if node in (None, name)])
