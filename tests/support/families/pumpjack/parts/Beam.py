import kit


def build_beam(p):
    (x0, _, z0), (x1, _, z1) = p.box
    z = p.tower
    beam = kit.box((x0, 0.001, z - 0.01), (x1 - 0.02, 0.011, z + 0.01), edge=0.001)
    face = kit.smooth([(x1 - 0.012, z0), (x1, z), (x1 - 0.008, z1)])
    head = kit.extrude([*face, (x1 - 0.022, z1), (x1 - 0.04, z), (x1 - 0.02, z0)], "xz", 0.0005, 0.011).tag("iron")
    pin = kit.cylinder((-p.reach, -0.008, z), (-p.reach, 0.002, z), 0.003).tag("brass")
    return kit.finish("Beam", beam - kit.cylinder((0, 0, z), (0, 0.02, z), 0.0045), head, pin)
