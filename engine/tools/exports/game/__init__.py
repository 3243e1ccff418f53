"""The asset as a game ships it: few triangles, one baked material, levels of detail, colliders and clips."""
