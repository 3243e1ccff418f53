"""Findings on one part's mesh."""
