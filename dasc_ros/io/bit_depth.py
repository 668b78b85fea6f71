"""Brings 16-bit values to 8 bits. Sensors put 8, 10, 12, 14 or 16 bits into them, and do not say which."""

import cv2
import numpy as np

from dasc_ros.records import Array

_SAMPLES_A_SIDE = 100
_LIT_SHARE = 0.03  # of the samples: more than hot pixels, or a row of its camera's metadata


def eight_bits(deep: Array) -> Array:
    """Neither a few pixels nor a small change of the light makes the result's brightness jump."""
    scale = 256 / _white(_highlight(deep))
    return cv2.convertScaleAbs(deep, alpha=scale, beta=-0.499)  # rounds down, as a shift would


def _highlight(deep: Array) -> float:
    """The highest value that a patch of the frame reaches, or else enough scattered pixels."""
    step = min(deep.shape[:2]) // _SAMPLES_A_SIDE | 1  # odd, to meet each colour of a Bayer mosaic
    samples = np.ascontiguousarray(deep[::step, ::step])
    in_patches = cv2.medianBlur(samples, 5)[2:-2, 2:-2].max(initial=0)
    return max(float(in_patches), float(np.quantile(samples, 1 - _LIT_SHARE)))


def _white(highlight: float) -> float:
    """The value that is to become 256: the range of the smallest sensor that holds the highlight.

    While the highlight doubles beyond one range, this rises smoothly to the next, which is fourfold.
    """
    bits = max(8, int(highlight).bit_length())
    exceeded = 2 ** (bits - 1)
    return highlight**2 / exceeded if bits % 2 else 2**bits
