"""Corners or a grid, with SIFT and colour at each, and their whitening."""
