"""How an asset moves: its mechanism, each driver's travel, and the trajectories along it."""
