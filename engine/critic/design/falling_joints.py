"""`falls`: a joint that is said to be free, though gravity would move it from rest."""

from collections.abc import Iterator

from ...asset.finding import Finding
from ...collision.box_layout import BoxLayout
from ...tools.physics.dynamics import stated_kind
from ...tools.physics.loads import Loads
from ...tools.physics.mass import box_inertial
from .design_finding import design_finding

CLEARLY = 0.3  # of the weight carried: a box's middle is only near its part's centre of mass


def falling_joints(layout: BoxLayout) -> Iterator[Finding]:
    """Until parts are built, when the exports tell it exactly. What spins is left out: its box says too little."""
    assembly, mechanism = layout.assembly, layout.mechanism
    free = [joint for joint in mechanism.drivers if joint.limit and stated_kind(mechanism, joint) == "free"]
    if assembly.meshes or not free:
        return
    loads = Loads({name: box_inertial(instance) for name, instance in assembly.instances.items()}, mechanism)
    for joint in free:
        if (load := loads.on(joint)).falling > CLEARLY * load.weight:
            message = (
                f"{joint.name} is `free`, so in a simulator gravity would move {joint.child} from its rest pose. "
                "Make its kind `holds`, `latch` or `spring`, or rest it where it would hang."
            )
            yield design_finding(False, (joint.child,), message, joint, code="falls")
