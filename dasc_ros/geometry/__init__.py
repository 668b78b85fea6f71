"""Shapes in the picture and in space. Nothing here knows of features or classes."""
