"""Whether solids touch, overlap or run into each other, at a pose or along a trajectory."""
