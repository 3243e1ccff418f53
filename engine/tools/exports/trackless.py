"""The model for the URDF and the USD, whose joints only slide or turn."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ...asset.finding import Finding
from ...asset.phrases import listing, millimetres
from ...motion.stand_ins import without_tracks
from ..physics.dynamics import joint_behaviours
from .frames import link_frames
from .model import Model


def trackless(model: Model) -> tuple[Model, list[Finding]]:
    riders = {name for name in model.links if any(motion.carriage for motion in model.mechanism.chain(name))}
    if not riders:
        return model, []
    mechanism, errors = without_tracks(model.mechanism)
    links, frames = dict(model.links), link_frames(mechanism.assembly)
    for joint in mechanism.assembly.joints:
        link, frame = links[joint.child], frames[joint.child]
        moved = np.linalg.inv(frame) @ link.frame
        inertial, placement = link.inertial.transformed(moved), moved @ link.placement
        links[joint.child] = replace(link, joint=joint, frame=frame, placement=placement, inertial=inertial)
    inertials = {name: link.inertial.transformed(link.frame) for name, link in links.items()}
    model = replace(model, mechanism=mechanism, links=links, behaviours=joint_behaviours(mechanism, inertials))
    worst = max(errors, key=errors.__getitem__)
    child, error = mechanism.joints[worst].child, errors[worst]
    if error <= mechanism.assembly.tolerance:
        return model, []
    # Off its track, a body would jam against what it truly clears.
    solid = [name for name, link in links.items() if link.colliders]
    excluded = [(a, b) for a, b in combinations(solid, 2) if {a, b} & riders]
    excluded += [pair for pair in model.contacts.excluded if riders.isdisjoint(pair)]
    message = (
        f"URDF and USD can't follow a track, so the nearest slide or turn stands in for {listing(errors, 2)} there, "
        f"which puts {child} up to {millimetres(error)} from its true place. The other exports follow the track."
    )
    finding = Finding(code="off_track", severity="warning", parts=(child,), joint=worst, message=message, depth=error)
    return replace(model, contacts=replace(model.contacts, excluded=excluded)), [finding]
