"""What a design would come to, estimated before any part is paid for."""

from typing import Any

import numpy as np

from ..asset.materials import material_for
from ..asset.phrases import counted
from ..backends.estimates import with_thinking
from ..backends.messages import Usage
from ..critic.design.design_checks import check_design
from .briefs import needs_modelling
from .descriptions import millimetres
from .run import Run

# The median over the recorded examples, judges included.
TOKENS_PER_PART = Usage(input=8100, output=1000)
# A part weighs as a shell around its box, whose walls grow with the asset, or else as a solid in most of that box.
KG_PER_SQUARE_METRE_AND_METRE = 10.0
SOLID_SHARE = 0.6


def proposal(run: Run) -> dict[str, Any]:
    blueprint, design, mass = run.sources.blueprint(), run.sources.design(), 0.0
    for part in design.parts:
        x, y, z = part.world_extents
        shell = 2 * (x * y + y * z + x * z) * blueprint.size * KG_PER_SQUARE_METRE_AND_METRE
        guess = min(shell, SOLID_SHARE * x * y * z * material_for(design, part).density)
        mass += len(part.instance_names) * (part.mass or guess)
    unbuilt = sum(needs_modelling(run.sources, part.name) for part in design.parts)
    price = run.gateway.agents.price(with_thinking(TOKENS_PER_PART)) if run.gateway else None
    return {
        "size": np.ptp(blueprint.bounds, axis=0).round(4).tolist(),
        "mass_kg": design.mass or float(f"{mass:.2g}"),
        "cost_usd": None if price is None else round(price * max(unbuilt, 1), 2),
        "parts": len(design.parts),
        "joints": sum(joint.moves for joint in blueprint.joints),
        "findings": [finding.model_dump(mode="json") for finding in check_design(blueprint)],
    }


def describe_proposal(run: Run) -> str:
    figures = proposal(run)
    cost = "" if figures["cost_usd"] is None else f" Going on would cost about ${figures['cost_usd']:.2f}."
    return (
        f"The design in src/design.json awaits your approval: {millimetres(figures['size'])} mm, roughly "
        f"{figures['mass_kg']:g} kg, {counted(figures['parts'], 'part')} and "
        f'{counted(figures["joints"], "moving joint")}.{cost} Resume with --approve, or with --revise "NOTE".'
    )
