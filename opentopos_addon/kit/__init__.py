"""`import kit` builds closed, well-shaded solids. All coordinates are world metres; angles are degrees.

- `a`, `b` are 3D points (2D in `rect`). A direction is "x", "-y", ... or a vector. A `bore` is a radius too.
- An outline is a plain list of (u, v) in either winding; join pieces with `+`. On plane "xy" (u, v) = (x, y), on "xz"
  (x, z), on "yz" (y, z).
- Solids combine with `+`, `-` and `&`; the right side may be a list of solids, or a closed bpy object. Nothing changes
  in place: use the returned solid. `&` binds more loosely than `+` and `-`.
- Rounding (`edge`, `corner`) stays inside the given extents, and is reduced if too large; `chamfer=True` makes it flat.
- Curves keep within 1/1250 of the asset's size (0.4 mm at most), with no more segments than that takes.
- Untagged faces have the part's own material. A cut shows the material it cuts through, or the cutter's if tagged.

```python
import kit

def build_door():
    window = kit.rect((-0.14, 0.16), (0.14, 0.54), 0.02)
    frame = kit.extrude(kit.rect((-0.2, 0.1), (0.2, 0.6)), "xz", -0.22, -0.2, [window], corner=0.006, edge=0.002)
    glass = kit.box((-0.15, -0.212, 0.15), (0.15, -0.208, 0.55)).tag("glass")
    handle = kit.pull((0.17, -0.22, 0.28), (0.17, -0.22, 0.42), (0, -0.03, 0), 0.005, "bar")
    screws = kit.screw((0.18, -0.22, 0.12), (0.18, -0.2215, 0.12), 0.004).repeat(2, (0, 0, 0.46)).pair("x")
    return kit.finish("Door", frame, glass, (handle + screws).tag("steel"))
```
"""

from .arguments import KitError

try:
    from . import surfaces  # noqa: F401  (the first module that needs manifold3d)
except ImportError:
    # The package must still load, for the hints that plain bpy scripts get.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        raise KitError(
            "the kit needs manifold3d, which this Blender's Python can't import. Write the part in plain bpy, "
            "or run OpenTopos on the same version of Python as this Blender"
        )
else:
    from .blender_objects import finish, text
    from .curves import arc, circle, fillet, rect, smooth, stroke
    from .hardware import grille, hinge, knob, pull, screw, slide
    from .machine_parts import gear, spring, thread, wheel
    from .prisms import box, extrude
    from .revolved import cylinder, lathe, sphere, torus
    from .sheets import sheet
    from .solid import Solid, union
    from .swept import loft, pipe, sweep
    from .wrapped import hull, shell

    # The reference lists these, in this order.
    SECTIONS = {
        "Outlines and paths": (rect, circle, arc, fillet, smooth, stroke),
        "Solids": (
            box, cylinder, sphere, torus, extrude, lathe, loft, pipe, sweep, sheet, hull, shell, text, union, finish,
        ),
        "Methods of a solid": (Solid,),
        "Hardware": (hinge, slide, pull, knob, screw, grille, wheel, gear, spring, thread),
    }  # fmt: skip

__all__ = [
    "KitError", "Solid", "arc", "box", "circle", "cylinder", "extrude", "fillet", "finish", "gear", "grille", "hinge",
    "hull", "knob", "lathe", "loft", "pipe", "pull", "rect", "screw", "sheet", "shell", "slide", "smooth", "sphere",
    "spring", "stroke", "sweep", "text", "thread", "torus", "union", "wheel",
]  # fmt: skip
