"""A joint's values as the exports count them, in which the rest pose need not be 0."""

from typing import Any

from ...asset.design import Joint
from ...motion.joint_tree import JointTree


def exported_values(tree: JointTree, joint: Joint) -> dict[str, Any]:
    """Those of `rest`, `limit`, `mimic` and `requires` that it has, as JSON."""
    fields = joint.model_dump(mode="json", include={"rest", "limit", "mimic", "requires"}, exclude_defaults=True)
    alias = tree.assembly.design.alias
    if joint.limit:
        fields["limit"] = [end + joint.rest for end in joint.limit]
    if joint.mimic:
        offset = joint.rest - joint.mimic.multiplier * tree.joints[joint.mimic.joint].rest
        fields["mimic"] |= {"joint": alias(joint.mimic.joint)} | ({"offset": offset} if offset else {})
    if joint.requires:
        other = tree.joints[joint.requires.joint]
        fields["requires"] = {"joint": alias(other.name), "range": [end + other.rest for end in joint.requires.range]}
    return fields
