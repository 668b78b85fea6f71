"""The largest inputs accepted. Anything past them is refused before memory is spent on it."""

MAX_PIXELS = 2**28  # a 200-megapixel phone photo fits
MAX_CLASSES = 10_000
MAX_FEATURES = 50_000  # in one frame
RESOLUTIONS = (64, 4096)  # the width of a 4:3 frame with as many pixels as are worked on
MAX_MODEL_BYTES = 2**32  # all arrays of a model, unpacked
MAX_NETWORK_BYTES = 2**28  # the published file has a third of it
MAX_TEXT_BYTES = 2**30  # of a label file; that of COCO's own training set has half
MAX_YAML_BYTES = 2**20  # 10,000 class names take a fifth of it
MAX_MESH_BYTES = 2**28  # of its file, and of each that it names
MAX_MESH_FACES = 4_000_000
MAX_MESH_SURFACE = 100  # times that of the ball around it; a heat sink of 100 fins has 20

MESH_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}  # in metres
