"""The largest inputs accepted. Anything past them is refused before memory is spent on it."""

MAX_PIXELS = 2**28  # a 200-megapixel phone photo fits
MAX_CLASSES = 10_000
MAX_FEATURES = 50_000  # in one frame
MAX_MODEL_BYTES = 2**32  # all arrays of a model, unpacked
