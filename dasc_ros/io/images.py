"""Image files, as upright 8-bit arrays."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from dasc_ros.errors import DascError, ImageError
from dasc_ros.io.bit_depth import eight_bits
from dasc_ros.io.files import files_under, replacing
from dasc_ros.limits import MAX_PIXELS
from dasc_ros.records import Array

# Pillow decodes, because it gives the size before the pixels, and raises on a file that is cut short.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF")
_READABLE = ".jpg .jpeg .jpe .jfif .png .webp .bmp .tif .tiff .ppm .pgm .pbm .gif"
_UNREADABLE = ".heic .heif .hif .avif .jxl .jp2 .dng .cr2 .cr3 .nef .arw .raf .orf .rw2 .psd .exr"
_SUFFIXES = {*_READABLE.split(), *_UNREADABLE.split()}

_LONGEST_SIDES = {".jpg": 65_500, ".jpeg": 65_500, ".jpe": 65_500, ".webp": 16_383}

_MASK_ENDING = "_mask"
_ONE_HUGE_IMAGE = threading.RLock()

_ORIENTATION_TAG = 0x0112
_UPRIGHT = {
    2: Image.FLIP_LEFT_RIGHT,  # type: ignore[attr-defined]
    3: Image.ROTATE_180,  # type: ignore[attr-defined]
    4: Image.FLIP_TOP_BOTTOM,  # type: ignore[attr-defined]
    5: Image.TRANSPOSE,  # type: ignore[attr-defined]
    6: Image.ROTATE_270,  # type: ignore[attr-defined]
    7: Image.TRANSVERSE,  # type: ignore[attr-defined]
    8: Image.ROTATE_90,  # type: ignore[attr-defined]
}


def is_image(path: Path) -> bool:
    """True also for formats that cannot be read, so that they are named and not passed over."""
    return path.suffix.lower() in _SUFFIXES


def check_format(path: Path) -> Path:
    if path.suffix.lower() in _UNREADABLE.split():
        raise ImageError(
            f"{path}: {path.suffix[1:].upper()} images cannot be read; convert it to JPEG or PNG"
        )
    return path


def images_with_masks(folder: Path) -> dict[Path, Path | None]:
    """The images under a folder, each with its `NAME_mask` file. A `face_mask.png` on its own is an image."""
    images = [check_format(path) for path in files_under(folder) if is_image(path)]
    by_stem = {(path.parent, path.stem.lower()): path for path in images}
    masks = {path: by_stem.get((path.parent, path.stem.lower() + _MASK_ENDING)) for path in images}
    used = set(masks.values())
    return {path: mask for path, mask in masks.items() if path not in used}


def checked_image(image: Array) -> Array:
    """A caller's array as contiguous BGR or grey."""
    if not isinstance(image, np.ndarray):
        raise ImageError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ImageError(f"an image must be BGR or grey uint8, not {image.dtype} of shape {image.shape}")
    check_size(image.shape[1], image.shape[0], "the image")
    if image.ndim == 3 and image.shape[2] != 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return np.ascontiguousarray(image)


def check_size(width: int, height: int, source: object) -> None:
    if width < 1 or height < 1:
        raise ImageError(f"{source} is empty: {width} x {height} pixels")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{source} has {width} x {height} pixels; the limit is {MAX_PIXELS:,} in all")


@contextmanager
def opened(file: Path | BinaryIO, source: object) -> Iterator[Image.Image]:
    """An image whose size is within the limit. Errors in decoding it become an `ImageError`."""
    try:
        with (
            file.open("rb") if isinstance(file, Path) else nullcontext(file) as stream,
            _open(stream) as picture,
        ):
            check_size(*picture.size, source)
            if _has_deep_colour(picture):
                _mend_deep_colour(picture, stream)
            yield picture
    except DascError:
        raise
    except MemoryError as error:
        raise MemoryError(f"reading {source}") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"cannot read {source}: not a JPEG, PNG, WebP, BMP or TIFF image") from error
    except Exception as error:  # the decoders raise many types on damaged data
        raise ImageError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def _open(stream: BinaryIO) -> Iterator[Image.Image]:
    """Pillow's limit is below a phone's largest photo. It guards the whole process, so it is put back."""
    with ExitStack() as stack:
        try:
            picture = Image.open(stream, formats=_FORMATS)
        except Image.DecompressionBombError:
            stack.enter_context(_ONE_HUGE_IMAGE)
            stack.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            Image.MAX_IMAGE_PIXELS = None
            picture = Image.open(stream, formats=_FORMATS)
        yield picture


def _has_deep_colour(picture: Any) -> bool:
    """By the layout that the decoder is told, such as `RGB;16B`."""
    return picture.mode in ("RGB", "RGBA") and any(";16" in str(tile[3]) for tile in picture.tile[:1])


def _mend_deep_colour(picture: Image.Image, stream: BinaryIO) -> None:
    """Pillow keeps the high bytes, in which 12 bits are nearly black. OpenCV reads all 16."""
    stream.seek(0)
    data = np.frombuffer(stream.read(), np.uint8)
    picture.load()
    deep = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if deep is not None and deep.dtype == np.uint16:
        colours = Image.fromarray(cv2.cvtColor(eight_bits(deep), cv2.COLOR_BGR2RGB))
        if picture.mode == "RGBA":
            colours.putalpha(picture.getchannel("A"))
        picture.paste(colours)


def pixels(picture: Image.Image) -> Array:
    """BGR or grey uint8."""
    if picture.mode.startswith("I"):
        return eight_bits(np.asarray(picture).clip(0, 2**16 - 1).astype(np.uint16))
    if picture.mode == "F":
        raise ValueError("it holds floating-point values, not colours")
    if picture.mode in ("1", "L", "LA"):
        return np.array(picture.convert("L"))
    colour = picture if picture.mode in ("RGB", "RGBA") else picture.convert("RGBA")
    return cv2.cvtColor(np.asarray(colour), cv2.COLOR_RGB2BGR)


def _upright(picture: Image.Image) -> Image.Image:
    picture.load()
    if picture.format == "TIFF":  # loading has turned it
        return picture
    with suppress(KeyError, SyntaxError):  # no orientation, or no EXIF that can be read
        return picture.transpose(_UPRIGHT[picture.getexif()[_ORIENTATION_TAG]])
    return picture


def _opaque_part(picture: Image.Image) -> Array | None:
    if picture.mode not in ("RGBA", "LA", "PA") and "transparency" not in picture.info:
        return None
    opaque = np.asarray(picture.convert("RGBA").getchannel("A")) > 127
    return None if opaque.all() else opaque


def read_cutout(path: str | Path) -> tuple[Array, Array | None]:
    """The upright BGR image, and where it is opaque. That is None if it is opaque everywhere."""
    with opened(check_format(Path(path)), path) as stored:
        picture = _upright(stored)
        return as_bgr(pixels(picture)), _opaque_part(picture)


def read_image(path: str | Path) -> Array:
    """BGR uint8, turned upright by its EXIF orientation."""
    with opened(check_format(Path(path)), path) as stored:
        return as_bgr(pixels(_upright(stored)))


def decode_bytes(data: bytes, source: str) -> Array:
    """BGR or grey uint8, as it is stored."""
    with opened(BytesIO(data), source) as picture:
        is_colour_jpeg = (picture.format, picture.mode) == ("JPEG", "RGB")
        return _decode_jpeg(bytes(data), *picture.size) if is_colour_jpeg else pixels(picture)


def _decode_jpeg(data: bytes, width: int, height: int) -> Array:
    """Straight into an array: as quick as OpenCV's decoder, which prints a warning for each odd frame."""
    padded = np.empty((height, width, 4), np.uint8)
    target = Image.frombuffer("RGBX", (width, height), padded, "raw", "RGBX", 0, 1)
    target.readonly = 0  # so that Pillow does not write to a copy
    target.frombytes(data, "jpeg", "RGB", "")
    return cv2.cvtColor(padded, cv2.COLOR_RGBA2BGR)


def read_mask(path: Path) -> Array:
    """True where a mask is bright, whether it holds 0 and 1 or 0 and 255, or else where it is opaque."""
    image, opaque = read_cutout(path)
    if opaque is not None:
        return opaque
    level = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
    return level > level.max() // 2


def as_bgr(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def shrunk(image: Array, longest_side: int) -> Array:
    """The image itself, unless it is longer."""
    scale = longest_side / max(image.shape[:2])
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return image if scale >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def fitted_to_format(image: Array, suffix: str) -> Array:
    """Shrunk if the format cannot hold so long a side."""
    return shrunk(image, _LONGEST_SIDES.get(suffix.lower(), max(image.shape)))


def encode_image(image: Array, suffix: str) -> bytes:
    """A bool mask becomes black and white."""
    if not cv2.haveImageWriter(suffix):
        raise ImageError(f"cannot write images that end in {suffix!r}; use .png or .jpg")
    with suppress(cv2.error):
        is_encoded, data = cv2.imencode(suffix, image * np.uint8(255) if image.dtype == bool else image)
        if is_encoded:
            return data.tobytes()
    raise ImageError(f"a {suffix} file cannot hold this image of {image.shape[1]} x {image.shape[0]} pixels")


def write_image(path: str | Path, image: Array) -> None:
    """Atomically, in the format that the name ends in."""
    with replacing(path) as file:
        file.write(encode_image(image, Path(path).suffix))
