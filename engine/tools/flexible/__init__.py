"""Flexible parts: where they are held, and the skin weights that follow from that."""
