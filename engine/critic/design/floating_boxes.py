"""`floating`: boxes that touch nothing that could hold them."""

from collections.abc import Iterator

from ...asset.finding import Finding
from ...asset.phrases import listing, millimetres, spans
from ...collision.box_layout import BoxLayout
from .design_finding import design_finding


def floating_boxes(layout: BoxLayout) -> Iterator[Finding]:
    for root, names in layout.bodies.items():
        groups = layout.touching_groups(names)
        loose = groups[1:]
        for motion in layout.mechanism.chain(root)[-1:]:
            parent = layout.body(motion.joint.parent)
            unheld = [group for group in groups if not layout.is_held(group, parent)[0]]
            if len(unheld) < len(groups):
                loose = unheld
            else:
                yield _apart(layout, names, parent, layout.running)
        for group in loose:
            yield _apart(layout, group, [name for name in names if name not in group], layout.touching)


def _apart(layout: BoxLayout, group: list[str], others: list[str], allowed: float) -> Finding:
    gap, name, other = layout.nearest(group, others)
    message = (
        f"{listing(group)} would float: the box of {name} ({spans(layout.boxes[name].bounds)}) is {millimetres(gap)} "
        f"from that of {other} ({spans(layout.boxes[other].bounds)}), where {millimetres(allowed)} is allowed. "
        "Move or enlarge one until they touch, or add a part between them."
    )
    return design_finding(True, (name, other), message, code="floating", depth=gap)
