import kit


def build_stand(p):
    (x0, y0, _), (x1, y1, top) = p.box
    if p.base == "plinth":
        hollow = kit.rect((x0 + 0.06, y0 + 0.06), (x1 - 0.06, y1 - 0.06))
        plinth = kit.extrude(kit.rect((x0 + 0.002, y0 + 0.002), (x1 - 0.002, y1 - 0.002), 0.02), "xy", 0, top, [hollow])
        bead = kit.extrude(kit.rect((x0, y0), (x1, y1), 0.022), "xy", 0.004, 0.012, [hollow], edge=0.001)
        return kit.finish("Stand", plinth, bead.tag("brass"))
    x, y = x1 - 0.045, y1 - 0.045

    def ring(z, grow=0.0):
        splay = 0.034 * (1 - z / top)
        return z, kit.circle((x + splay, y + splay), 0.011 + 0.01 * z / top + grow)

    def rail(half, plane, at):
        arch = [(half * i / 8, top - 0.027 - 0.016 * (i / 8) ** 2) for i in range(-8, 9)]
        return kit.extrude([(-half, top), *arch, (half, top)], plane, at - 0.01, at + 0.01, edge=0.002)

    leg = kit.loft([ring(0.04), ring(top)]) + kit.loft([ring(0), ring(0.048, 0.0007)]).tag("brass")
    return kit.finish("Stand", leg.pair("x").pair("y"), rail(x, "xz", y).pair("y"), rail(y, "yz", x).pair("x"))
