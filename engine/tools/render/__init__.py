"""Textures, and the pictures of an asset."""
