"""`untied`: a flexible part whose box, or whose ends, can't reach its ties."""

from collections.abc import Iterator

from ...asset.finding import Finding
from ...asset.phrases import listing, millimetres, spans, vector
from ...asset.ties import ends_of, ties_of
from ...collision.box_layout import BoxLayout
from .design_finding import design_finding


def untied_boxes(layout: BoxLayout) -> Iterator[Finding]:
    assembly = layout.assembly
    for name in assembly.flexible:
        ties, ends, box = ties_of(assembly, name), ends_of(assembly, name), layout.boxes[name]
        tied = [one for copies in ties.values() for one in copies]
        nearest = min if assembly.instances[name].part.instances or ends is not None else max
        for copies in ties.values():
            gap, tie = nearest((layout.nearest([name], layout.body(one))[0], one) for one in copies)
            if gap > layout.running:
                message = (
                    f"{name} is tied to {tie}, but its box ({spans(box.bounds)}) is {millimetres(gap)} from it. "
                    "Make them meet where they are fastened, or name only the copies that hold it."
                )
                yield design_finding(True, (name, tie), message, code="untied")
        for end in () if ends is None else ends:
            if (gap := float(box.distances(end))) > layout.running + min(2 * box.half):
                message = f"{name}: its end {vector(end)} is {millimetres(gap)} outside its box ({spans(box.bounds)})."
                yield design_finding(True, (name,), message, code="untied")
        if len({layout.mechanism.body_of[one] for one in tied}) == 1:
            message = f"Nothing bends {name}: it is tied only to {listing(tied)}. Add what moves it to its `ties`."
            yield design_finding(False, (name,), message, code="untied")
