"""The distances that checks, cuts and colliders allow. `Assembly.tolerance` and `.joint_gap` give them to scale."""

TOUCHING = 0.001  # a gap or an overlap of up to this is contact
RUNNING = 0.005  # a moving body stays within this distance of what holds it
BOX_MISS = 0.005  # a part's centre and extents may miss its box's by this
ROUNDING = 1e-6  # Blender's coordinates are 32-bit
FULL_SIZE = 0.2


def scale_for(size: float) -> float:
    """What every distance is multiplied by, so that small assets are held to finer limits."""
    return min(max(size / FULL_SIZE, 1e-3), 1.0)
