"""Everything that is registered, in order; unregistering runs backwards."""

import atexit

import bpy

from ..operators import (
    asset,
    directing,
    exporting,
    generate,
    importing,
    parameters,
    prompt,
    review,
    rigging,
    shapes,
    viewing,
)
from ..panels import asset as asset_panel
from ..panels import change as change_panel
from ..panels import generate as generate_panel
from ..panels import joints as joints_panel
from ..panels import parameters as parameters_panel
from ..panels import parts as parts_panel
from ..panels import results as results_panel
from ..panels import thumbnails
from . import overlay, parameter_properties, preferences, properties
from .client import upkeep

CLASSES = (
    *preferences.CLASSES,
    *properties.CLASSES,
    *prompt.CLASSES,
    *generate.CLASSES,
    *importing.CLASSES,
    *rigging.CLASSES,
    *asset.CLASSES,
    *exporting.CLASSES,
    *review.CLASSES,
    *shapes.CLASSES,
    *directing.CLASSES,
    *parameters.CLASSES,
    *viewing.CLASSES,
    *generate_panel.CLASSES,
    *asset_panel.CLASSES,
    *parameters_panel.CLASSES,
    *parts_panel.CLASSES,
    *joints_panel.CLASSES,
    *results_panel.CLASSES,
    *change_panel.CLASSES,
)
SERVICES = (properties, thumbnails, overlay, upkeep, parameter_properties, importing)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for service in SERVICES:
        service.register()
    if not bpy.app.binary_path:  # the bpy wheel, which otherwise hangs at the end of the user's script
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    for service in reversed(SERVICES):
        service.unregister()
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
