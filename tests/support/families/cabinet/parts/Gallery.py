import kit


def build_gallery(p):
    (_, y0, z0), (x1, y1, z1) = p.box
    x, front, back, z = x1 - 0.007, y0 + 0.007, y1 - 0.007, z1 - 0.006
    rod = kit.pipe([(-x, front, z), (-x, back, z), (x, back, z), (x, front, z)], 0.0035, bend=0.03)
    post = kit.lathe([(0.007, z0), (0.007, z0 + 0.002), (0.0034, z0 + 0.005), (0.0025, z0 + 0.013), (0.0033, z)])
    spots = [(side * u, v, 0) for side in (-1, 1) for u, v in ((x, front), (x, back - 0.06), (x - 0.06, back))]
    return kit.finish("Gallery", rod, (post + kit.sphere((0, 0, z), 0.006)).copies([*spots, (0, back, 0)]))
