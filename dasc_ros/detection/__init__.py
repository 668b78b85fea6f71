"""From coded features to objects: votes, boxes, tracks and positions in 3D."""
