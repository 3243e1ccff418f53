"""Findings on an assembled asset's real meshes."""
