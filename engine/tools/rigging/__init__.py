"""Joints fitted to meshes that exist already, and a model split into the pieces that move."""
