import kit


def build_crank(p):
    x, _, z = p.axle
    disc = kit.cylinder((x, 0.001, z), (x, 0.011, z), p.disc, edge=0.001, bore=0.0045)
    hole = kit.cylinder((x + 0.6 * p.disc, 0, z), (x + 0.6 * p.disc, 0.02, z), 0.16 * p.disc)
    holes = [hole.rotate("y", 360 * n / (p.holes + 1), p.axle) for n in range(1, p.holes + 1)]
    pin = kit.cylinder((p.pin[0], -0.008, z), (p.pin[0], 0.002, z), 0.003).tag("brass")
    return kit.finish("Crank", disc - holes, pin)
