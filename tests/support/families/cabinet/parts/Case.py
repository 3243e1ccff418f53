import kit


def build_case(p):
    (x0, y0, z0), (x1, y1, z1) = p.box
    body = kit.extrude(kit.rect((x0, z0), (x1, z1), 0.03), "xz", y0, y1, edge=(0.004, 0.002))
    step = (0, 0, p.pitch)
    bay = kit.extrude(kit.rect((-p.inner, p.z0), (p.inner, p.z0 + p.bay), 0.008), "xz", y0 - 0.01, y1 - 0.012)
    section = [(-0.04, -0.001), (0.001, -0.001), (0.001, 0.03), (-0.012, 0.03), (-0.012, 0.01), (-0.04, 0.01)]
    runner = kit.extrude([(p.inner + x, p.z0 + z) for x, z in section], "xz", y0 + 0.028, y1 - 0.011).tag("maple")

    def inlay(grow):
        return kit.rect((x0 + 0.06 - grow, y0 + 0.032 - grow), (x1 - 0.06 + grow, y1 - 0.048 + grow), 0.02 + grow)

    line = kit.extrude(inlay(0.0025), "xy", z1 - 0.002, z1 + 0.0005, [inlay(0)]).tag("brass")
    leather = kit.extrude(inlay(0.0005), "xy", z1 - 0.002, z1 + 0.0004).tag("leather")
    screw = kit.screw((x1 - 0.045, y1 - 0.0003, z0 + 0.045), (x1 - 0.045, y1 + 0.0015, z0 + 0.045), 0.0042, "slot")
    screws = screw.pair("x").pair("z", (z0 + z1) / 2).tag("brass")
    runners = runner.pair("x").repeat(p.drawers, step)
    return kit.finish("Case", body - bay.repeat(p.drawers, step), runners, line, leather, screws)
