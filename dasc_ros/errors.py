"""The library's errors. Each message is one line that names the cause, fit to show to a user."""


class DascError(Exception):
    """Base of every error that the library raises on bad input."""


class SettingsError(DascError):
    """A setting is unknown, or its value is out of range."""


class DataError(DascError):
    """Training data, labels, a video or a bag cannot be used."""


class ImageError(DataError):
    """One image, frame or array cannot be used."""


class ModelError(DascError):
    """A model file cannot be read, written or changed as asked."""
