"""The kernels, compiled as for CPUs that lack this one's instructions, give the same results."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dasc_ros.simd.products import CPU_FEATURES

ROOT = Path(__file__).parents[1]

PRODUCTS = """
import numba
from dasc_ros.simd import BYTE_SHIFT, WORD, load, multiply_add, repeat, store

@numba.njit
def products(columns, words, offset, out):
    sums = repeat(offset, 16)
    for at in range(len(words)):
        sums = multiply_add(sums, load(columns, (at, 0), 16), words[at])
    store(out, 0, sums)

rows, signal = given
stored, result = (rows.astype(int) + BYTE_SHIFT).astype(np.int8), np.empty(16, WORD)
products(stored.view(WORD).T.copy(), signal.view(WORD), (-BYTE_SHIFT * signal.sum()).astype(WORD), result)
"""

RECOGNITION = """
import dasc_ros, dasc_ros.simd.products

assert dasc_ros.simd.products.BYTE_INSTRUCTION is None
model, images = given
recognizer = dasc_ros.Recognizer.load(model)
result = [recognizer.recognize(each).detections for each in images]
"""


def run_with(features, script, given):
    """What `script` leaves in `result`."""
    start = "import pickle, sys, numpy as np; given = pickle.load(sys.stdin.buffer)"
    command = [sys.executable, "-c", f"{start}{script}pickle.dump(result, sys.stdout.buffer)"]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    output = subprocess.check_output(command, input=pickle.dumps(given), env=environment, cwd=ROOT)
    return pickle.loads(output)


@pytest.mark.parametrize(
    "features", ["", "+ssse3", "+avx2", "+avx2,+avxvnni", "+avx512f,+avx512vnni", "+dotprod"]
)
def test_each_byte_product_is_exact(features):
    if features and not set(features.split(",")) <= set(CPU_FEATURES):
        pytest.skip(f"this CPU lacks {features}")
    rows = np.random.default_rng(0).integers(-40, 41, (16, 8), np.int8)
    rows[:2], signal = [[127], [-127]], np.int8([127, 1, 64, 64, 100, 28, -127, -1])  # pairs at their limit
    assert run_with(features, PRODUCTS, (rows, signal)).tolist() == (rows.astype(int) @ signal).tolist()


def test_the_plainest_cpu_finds_the_same_objects(model_path, recognizer, scenes):
    images = [scenes[0].image, scenes[1].image[..., 1]]
    found = run_with("", RECOGNITION, (model_path, images))
    for image, theirs in zip(images, found, strict=True):
        ours = recognizer.recognize(image).detections
        assert len(ours) == len(theirs) == 3
        for one, other in zip(*(sorted(each, key=lambda d: d.label) for each in (ours, theirs)), strict=True):
            assert (one.label, one.score) == (other.label, pytest.approx(other.score, abs=0.05))
            assert one.box == pytest.approx(other.box, abs=3)
