"""MobileNetV3-Large (Howard et al.), from timm's weights: a rival to the preset's network."""

import cv2
import numpy as np

from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.features.patches.runtime import Graph, from_extra
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.records import Array

_NAME = "timm/mobilenetv3_large_100.ra_in1k"
_STAGES = ((2, 2, "Relu"), (3, 2, "Relu"), (4, 2, "HardSwish"), (2, 1, "HardSwish"), (3, 2, "HardSwish"))


class MobileNet:
    """Its features at strides 16 and 32, each normalised, side by side."""

    def __init__(self) -> None:
        path = from_extra("huggingface_hub").hf_hub_download(_NAME, "model.safetensors")
        self._tensors, self._graph = from_extra("safetensors.numpy").load_file(path), Graph()
        add = self._graph.add
        maps = add("HardSwish", self._convolved("image", "conv_stem", "bn1", stride=2))
        hidden = add("Relu", self._convolved(maps, "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
        stages = [add("Add", maps, self._convolved(hidden, "blocks.0.0.conv_pw", "blocks.0.0.bn2"))]
        for stage, (blocks, stride, activation) in enumerate(_STAGES, 1):
            maps = self._block(stages[-1], f"blocks.{stage}.0.", stride, activation)
            for block in range(1, blocks):
                maps = add("Add", maps, self._block(maps, f"blocks.{stage}.{block}.", 1, activation))
            stages.append(maps)
        last = add("HardSwish", self._convolved(maps, "blocks.6.0.conv", "blocks.6.0.bn1"))
        last = add("Resize", last, "", np.array([1, 1, 2, 2], np.float32), mode="linear")
        both = (add("LpNormalization", each, axis=1) for each in (stages[-2], last))
        self._program = self._graph.program(["image"], add("Concat", *both, axis=1))

    def __call__(self, picture: Array) -> Patches:
        rows, columns = (side // PATCH for side in picture.shape[:2])
        rgb = cv2.resize(picture, (16 * columns, 16 * rows))[..., ::-1] / np.float32(255)
        image = ((rgb - np.float32([0.485, 0.456, 0.406])) / np.float32([0.229, 0.224, 0.225])).transpose(
            2, 0, 1
        )
        features = 20 * self._program.run({"image": np.ascontiguousarray(image[None])})[0]
        cells = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
        centres = np.argwhere(cells >= 0)[:, ::-1] + np.float32(0.5)
        return Patches(centres, np.ones(cells.size, int), features.reshape(len(features), -1).T.copy(), cells)

    def _block(self, maps: str, name: str, stride: int, activation: str) -> str:
        add = self._graph.add
        maps = add(activation, self._convolved(maps, name + "conv_pw", name + "bn1"))
        maps = add(activation, self._convolved(maps, name + "conv_dw", name + "bn2", stride))
        if name + "se.conv_reduce.weight" in self._tensors:
            reduce, expand = (
                [self._tensors[f"{name}se.conv_{step}.{part}"] for part in ("weight", "bias")]
                for step in ("reduce", "expand")
            )
            gates = add("Conv", add("Relu", add("Conv", add("GlobalAveragePool", maps), *reduce)), *expand)
            maps = add("Mul", maps, add("HardSigmoid", gates, alpha=1 / 6))
        return self._convolved(maps, name + "conv_pwl", name + "bn3")

    def _convolved(self, maps: str, layer: str, norm: str, stride: int = 1) -> str:
        kernel = self._tensors[f"{layer}.weight"]
        shape = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        maps = self._graph.add(
            "Conv", maps, kernel, group=len(kernel) if layer.endswith("dw") else 1, **shape
        )
        parts = ("weight", "bias", "running_mean", "running_var")
        return self._graph.add(
            "BatchNormalization", maps, *(self._tensors[f"{norm}.{part}"] for part in parts)
        )
