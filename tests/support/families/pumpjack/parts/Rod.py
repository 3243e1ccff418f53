import kit


def build_rod(p):
    ends = [p.pin[::2], p.tail[::2]]
    eyes = [kit.cylinder((x, -0.007, z), (x, 0, z), 0.009, edge=0.001) for x, z in ends]
    # The engine cuts the bores.
    return kit.finish("Rod", kit.extrude(kit.stroke(ends, 0.009), "xz", -0.006, -0.001), *eyes)
