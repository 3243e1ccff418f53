import kit


def build_drawer(p):
    (x0, y0, z0), (x1, y1, z1) = p.box
    face, middle = y0 + 0.036, (z0 + z1) / 2
    front = kit.extrude(kit.rect((x0, z0), (x1, z1), 0.008), "xz", face, face + 0.02, edge=0.0015)
    count = round((x1 - x0 - 0.02) / 0.0125)
    pitch = (x1 - x0 - 0.02) / count
    depths = (0.003, 0.0008, 0.0001, 0.0008)
    reeds = [(x0 + 0.01 + pitch * n / 4, face + depths[n % 4]) for n in range(4 * count + 1)]
    front -= kit.extrude([*reeds, (x1 - 0.01, y0), (x0 + 0.01, y0)], "xy", z0 + 0.01, z1 - 0.01)
    tray = kit.box((x0 + 0.0105, face + 0.016, z0 + 0.0085), (x1 - 0.0105, y1, z1 - 0.018), edge=0.001)
    tray -= kit.box((x0 + 0.021, face, z0 + 0.017), (x1 - 0.021, y1 - 0.011, z1))
    if p.pull == "bar":
        half = min(0.11, x1 / 3)
        pull = kit.pull((-half, face + 0.004, middle), (half, face + 0.004, middle), (0, -0.04, 0), 0.006, "bar")
    else:
        pull = kit.knob((0, face + 0.004, middle), (0, y0, middle), 0.016)
    return kit.finish("Drawer", front, tray.tag("maple"), pull.tag("brass"))
