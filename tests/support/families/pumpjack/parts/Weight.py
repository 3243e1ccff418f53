import kit


def build_weight(p):
    return kit.finish("Weight", kit.box(*p.box, edge=0.002))
