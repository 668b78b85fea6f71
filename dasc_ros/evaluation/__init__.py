"""Scores a model, or a recording of the node, against ground truth."""
