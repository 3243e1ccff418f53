"""Findings on a design's boxes and joints."""
