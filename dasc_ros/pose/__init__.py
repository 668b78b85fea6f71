"""From a detection of a class with a 3D model to the object's pose. `estimator.py` shows the steps."""
