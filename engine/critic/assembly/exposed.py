"""`exposed`: a part that was added inside a person's model, and can be seen at rest."""

from collections import Counter

from ...asset.assembly import Assembly
from ...asset.finding import Finding
from ...tools.rigging.outside import changed_shares

HINGES = 0.005  # of the view from all round may be hardware that has to stand in a seam


def find_exposed(assembly: Assembly) -> list[Finding]:
    meshes = {name: assembly.world_mesh(name) for name in assembly.meshes} if assembly.design.has_original else {}
    own = [mesh for mesh in meshes.values() if mesh.authored]
    if len(own) in (0, len(meshes)):
        return []
    shares = Counter[str]()
    for name, share in changed_shares(own, meshes).items():
        shares.update({assembly.instances[name].part.name: share} if name and not meshes[name].authored else {})
    if shares.total() <= HINGES:
        return []
    part = shares.most_common(1)[0][0]
    message = (
        f"At rest, added parts cover {shares.total():.1%} of the model as it is seen from outside, {part} most of all. "
        "The model must look as it did: keep what is added behind its surface."
    )
    names = tuple(name for name in assembly.design.part(part).instance_names if name in meshes)
    return [Finding(code="exposed", severity="error", parts=names, message=message, agent="build", mend=(part,))]
