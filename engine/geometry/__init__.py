"""Shapes and numbers that know nothing of assets: transforms, bounds, meshes, solids, distances and hulls."""
