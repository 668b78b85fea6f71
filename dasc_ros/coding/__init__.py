"""From descriptors to codes: the lasso solver, the other encoders and pooling."""
