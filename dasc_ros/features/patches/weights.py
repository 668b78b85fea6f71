"""The pretrained network's numbers: where they come from, and the 8-bit form in which a model keeps them.

The network is DINOv2 ViT-S/14 (Oquab et al., Meta AI), whose weights are under the Apache License 2.0.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dasc_ros.errors import ModelError
from dasc_ros.features.patches.runtime import from_extra
from dasc_ros.limits import MAX_NETWORK_BYTES
from dasc_ros.records import Array, is_array
from dasc_ros.settings.method import DEFAULT_NETWORK

_CHECKSUM = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"  # of DEFAULT_NETWORK: SHA-256
_FILE = "model.safetensors"

PATCH = 14  # pixels a side
WIDTH = 384
HEADS = 6
BLOCKS = 12
_HIDDEN = 4 * WIDTH
_TRAINED_GRID = 37  # patches a side
_PIXEL_MEAN = 255 * np.array([0.406, 0.456, 0.485], np.float32)  # ImageNet's, as BGR
_PIXEL_SPREAD = 255 * np.array([0.225, 0.224, 0.229], np.float32)


@dataclass(frozen=True, eq=False)
class Product:
    """`x @ (matrix * scales) + bias`."""

    matrix: Array  # (inputs, outputs) int8
    scales: Array  # (outputs,) float32
    bias: Array

    @classmethod
    def quantised(cls, matrix: Array, bias: Array) -> "Product":
        scales = np.maximum(abs(matrix).max(axis=0) / 127, 1e-12).astype(np.float32)
        return cls(np.ascontiguousarray(np.rint(matrix / scales), np.int8), scales, bias.astype(np.float32))

    def fits(self, inputs: int, outputs: int) -> bool:
        return (
            is_array(self.matrix, np.int8, inputs, outputs)
            and is_array(self.scales, np.float32, outputs)
            and is_array(self.bias, np.float32, outputs)
        )


@dataclass(frozen=True, eq=False)
class Block:
    """One transformer block, with the gains of its norms and branches folded into the products."""

    attend: Product  # to queries, keys and values
    gather: Product
    expand: Product
    contract: Product

    def fits(self) -> bool:
        return (
            self.attend.fits(WIDTH, 3 * WIDTH)
            and self.gather.fits(WIDTH, WIDTH)
            and self.expand.fits(WIDTH, _HIDDEN)
            and self.contract.fits(_HIDDEN, WIDTH)
        )


@dataclass(frozen=True, eq=False)
class Weights:
    embedding: Array  # (PATCH * PATCH * 3, WIDTH) float32: from a patch's BGR bytes
    positions: Array  # (side, side, WIDTH) float32: added to the embedded patches
    summary: Array  # (WIDTH,) float32: the token that stands for the whole image
    blocks: tuple[Block, ...]

    def fits(self) -> bool:
        return (
            is_array(self.embedding, np.float32, PATCH * PATCH * 3, WIDTH)
            and is_array(self.positions, np.float32, _TRAINED_GRID, _TRAINED_GRID, WIDTH)
            and is_array(self.summary, np.float32, WIDTH)
            and len(self.blocks) == BLOCKS
            and all(block.fits() for block in self.blocks)
        )


def fetch_weights(source: str = DEFAULT_NETWORK) -> Weights:
    """`source` is `DEFAULT_NETWORK`, which comes from Hugging Face, or a folder with its safetensors file."""
    safetensors = from_extra("safetensors")
    path = _downloaded() if source == DEFAULT_NETWORK else Path(source).expanduser() / _FILE
    if not path.is_file():
        raise ModelError(f"network must be {DEFAULT_NETWORK} or a folder that holds {_FILE}, not {source!r}")
    if path.stat().st_size > MAX_NETWORK_BYTES:
        raise ModelError(f"{path} has over {MAX_NETWORK_BYTES:,} bytes, and so is not {DEFAULT_NETWORK}")
    try:
        weights = _converted(from_extra("safetensors.numpy").load_file(path))
    except (OSError, safetensors.SafetensorError) as error:
        raise ModelError(f"cannot read {path}: {error}") from error
    except (KeyError, TypeError, ValueError):
        weights = None
    if weights is None or not weights.fits():
        raise ModelError(f"{path} does not hold a network of the form of {DEFAULT_NETWORK}")
    return weights


def _downloaded() -> Path:
    hub = from_extra("huggingface_hub")
    cached = hub.try_to_load_from_cache(DEFAULT_NETWORK, _FILE)
    if isinstance(cached, str) and _is_pinned(Path(cached)):
        return Path(cached)
    remedy = f"put its {_FILE} in a folder, and name that in the setting `network`"
    try:
        path = Path(hub.hf_hub_download(DEFAULT_NETWORK, _FILE, force_download=isinstance(cached, str)))
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        raise ModelError(
            f"cannot download {DEFAULT_NETWORK} ({type(error).__name__}): go online, or {remedy}"
        ) from error
    if not _is_pinned(path):
        raise ModelError(f"{DEFAULT_NETWORK} came with another checksum than {_CHECKSUM}: {remedy}")
    return path


def _is_pinned(path: Path) -> bool:
    return hashlib.sha256(path.read_bytes()).hexdigest() == _CHECKSUM


def _converted(tensors: Mapping[str, Array]) -> Weights:
    tensors = {name: np.asarray(tensor, np.float32) for name, tensor in tensors.items()}
    if "embeddings.register_tokens" in tensors:
        raise ValueError("a variant with more tokens")
    kernel = tensors["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)[:, :, ::-1]
    kernel = kernel / _PIXEL_SPREAD[:, None]
    bias = tensors["embeddings.patch_embeddings.projection.bias"] - (_PIXEL_MEAN @ kernel).sum(axis=(0, 1))
    positions = tensors["embeddings.position_embeddings"][0]
    return Weights(
        np.ascontiguousarray(kernel.reshape(-1, WIDTH)),
        positions[1:].reshape(_TRAINED_GRID, _TRAINED_GRID, WIDTH) + bias,
        tensors["embeddings.cls_token"].reshape(WIDTH) + positions[0],
        tuple(_block(tensors, f"encoder.layer.{number}.") for number in range(BLOCKS)),
    )


def _block(tensors: Mapping[str, Array], prefix: str) -> Block:
    def after_norm(norm: str, *layers: str) -> Product:
        matrix = np.concatenate([tensors[f"{prefix}{layer}.weight"] for layer in layers]).T
        bias = np.concatenate([tensors[f"{prefix}{layer}.bias"] for layer in layers])
        gain, shift = tensors[f"{prefix}{norm}.weight"], tensors[f"{prefix}{norm}.bias"]
        return Product.quantised(gain[:, None] * matrix, bias + shift @ matrix)

    def before_gain(layer: str, scale: str) -> Product:
        gain = tensors[f"{prefix}{scale}.lambda1"]
        matrix, bias = tensors[f"{prefix}{layer}.weight"].T, tensors[f"{prefix}{layer}.bias"]
        return Product.quantised(matrix * gain, bias * gain)

    return Block(
        after_norm("norm1", *(f"attention.attention.{part}" for part in ("query", "key", "value"))),
        before_gain("attention.output.dense", "layer_scale1"),
        after_norm("norm2", "mlp.fc1"),
        before_gain("mlp.fc2", "layer_scale2"),
    )
