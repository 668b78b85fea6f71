"""From an image to descriptors: corners or a grid, SIFT, colour and whitening."""
