"""What training learns: dictionaries, codebooks, classifiers and calibrated scores."""
