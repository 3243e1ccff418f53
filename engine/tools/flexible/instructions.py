"""What the agents of a flexible part, and of its ties, are told about it."""

from collections.abc import Iterator

from ...asset.assembly import Assembly
from ...asset.phrases import listing, millimetres, vector


def flexing_lines(assembly: Assembly, part: str) -> Iterator[str]:
    own = assembly.design.part(part)
    if own.flexible and own.flexible.ends:
        yield (
            f"It is flexible: the engine stretches it from {' to '.join(map(vector, own.flexible.ends))}. "
            f"Model it at rest, touching {listing(own.flexible.ties)} there."
        )
    elif own.flexible:
        yield (
            f"It is flexible: the engine bends it. Model it at rest, touching {listing(own.flexible.ties)} wherever "
            f"it is fastened, and over {millimetres(assembly.joint_gap)} clear of them wherever it must flex."
        )
        if assembly.design.most_triangles:
            yield "It bends only at its vertices, so spend its triangles on rings where it flexes."
    names = {part, *own.instance_names}
    if held := [other.name for other in assembly.design.parts if other.flexible and names & {*other.flexible.ties}]:
        yield f"It holds the flexible {listing(held)}: reach where they are fastened, and cut no room for the rest."
