"""Flexible instances as MuJoCo's skins, which are only drawn. Their bones are the bodies of their ties."""

from xml.etree.ElementTree import Element

import numpy as np

from ...geometry.transforms import quaternion
from .markup import add
from .model import Model


def add_skins(deformable: Element, model: Model) -> None:
    for name, skinned in model.skinned.items():
        for number, surface in enumerate(skinned.surfaces):
            element = add(
                deformable,
                "skin",
                name=f"{model.links[name].name}.skin{number}",
                material=f"{model.name}.{model.materials[surface.material]}",
                vertex=skinned.skin.vertices[surface.sources].round(6),
                texcoord=(surface.uvs.astype(float) * (1, -1) + (0, 1)).round(4),
                face=surface.triangles,
            )
            for tie, everywhere in skinned.skin.tie_weights.items():
                link, weights = model.links[tie], everywhere[surface.sources].round(4)
                if len(held := np.flatnonzero(weights)):
                    bound = {"bindpos": link.pivot, "bindquat": quaternion(link.frame[:3, :3])}
                    add(element, "bone", body=link.name, **bound, vertid=held, vertweight=weights[held])
