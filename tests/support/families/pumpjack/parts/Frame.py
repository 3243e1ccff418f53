import kit


def build_frame(p):
    (x0, y0, _), (x1, y1, _) = p.box
    plate = kit.extrude(kit.rect((x0, y0), (x1, y1), 0.012), "xy", 0, 0.02, edge=0.003)
    foot = 0.2 * p.tower
    outlines = [[(-foot, 0.015), (0, p.tower)], [(foot, 0.015), (0, p.tower)], [(-p.reach, 0.015), p.axle[::2]]]
    outlines.append([(-foot / 2, p.tower / 2), (foot / 2, p.tower / 2)])
    pieces = [kit.extrude(kit.stroke(line, 0.014), "xz", 0.013, 0.028, edge=0.001) for line in outlines]
    for x, z in ((0, p.tower), p.axle[::2]):
        pieces += [kit.cylinder((x, 0.012, z), (x, 0.03, z), 0.014, edge=0.001)]
        pieces += [kit.cylinder((x, 0.0005, z), (x, 0.013, z), 0.004).tag("brass")]
    return kit.finish("Frame", plate, *pieces)
