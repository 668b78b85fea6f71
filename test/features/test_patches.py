import os
import sys

import cv2
import numpy as np
import pytest
from scipy.special import erf, softmax

from dasc_ros.errors import ModelError
from dasc_ros.features.patches import weights
from dasc_ros.features.patches.network import Network
from dasc_ros.features.patches.quadtree import describe_patches
from dasc_ros.features.patches.runtime import BYTE_PRODUCT, FUSED, Graph


@pytest.fixture(scope="module")
def network(network_weights):
    return Network(network_weights)


@pytest.fixture(scope="module")
def published(network_weights):
    import huggingface_hub

    return huggingface_hub.try_to_load_from_cache(weights.DEFAULT_NETWORK, "model.safetensors")


def textbook_transformer(tensors, image):
    """DINOv2 in floats, straight from the published tensors, before the last norm's gain."""

    def standard(x):
        return (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-6)

    side = len(image) // 14
    rgb = (image[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    kernel, bias = (tensors[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
    x = np.einsum("ryxwc,ocyw->rxo", rgb.reshape(side, 14, side, 14, 3), kernel, optimize=True) + bias
    positions = tensors["embeddings.position_embeddings"][0]
    planes = positions[1:].T.reshape(-1, 37, 37).copy()
    x += np.dstack([cv2.resize(each, (side, side), interpolation=cv2.INTER_CUBIC) for each in planes])
    x = np.r_[tensors["embeddings.cls_token"][0] + positions[0], x.reshape(-1, 384)]
    for number in range(12):
        own = {name.split(f"layer.{number}.")[-1]: tensor for name, tensor in tensors.items()}

        def linear(x, name, own=own):
            return x @ own[f"{name}.weight"].T + own[f"{name}.bias"]

        y = standard(x) * own["norm1.weight"] + own["norm1.bias"]
        q, k, v = (
            linear(y, f"attention.attention.{part}").reshape(-1, 6, 64).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        y = (softmax(q @ k.swapaxes(1, 2) / 8, axis=-1) @ v).swapaxes(0, 1).reshape(-1, 384)
        x = x + linear(y, "attention.output.dense") * own["layer_scale1.lambda1"]
        y = linear(standard(x) * own["norm2.weight"] + own["norm2.bias"], "mlp.fc1")
        x = x + linear(y * (1 + erf(y / 2**0.5)) / 2, "mlp.fc2") * own["layer_scale2.lambda1"]
    return standard(x)


def test_the_8_bit_graph_agrees_with_the_published_network(network, published, scenes):
    from safetensors.numpy import load_file

    image = cv2.resize(scenes[0].image, (112, 112), interpolation=cv2.INTER_AREA)
    described = network.describe_images(image[None])
    ours = np.r_[described.summaries, described.patches[0]][:, 384:]
    cosines = (ours * textbook_transformer(load_file(published), image)).mean(axis=1)
    assert cosines.mean() > 0.985
    assert cosines.min() > 0.9


def test_small_patches_go_where_the_detail_is(network):
    image = np.full((168, 224, 3), 90, np.uint8)
    image[56:112, 112:168] = np.random.default_rng(0).integers(0, 256, (4, 4, 3)).repeat(14, 0).repeat(14, 1)
    patches = describe_patches(network, image, most=12 + 15)
    spans = patches.spans[patches.cells]
    assert len(patches.features) == 27
    assert (spans[4:8, 8:12] == 1).all()
    assert np.count_nonzero(spans == 4) == 11 * 16
    for number, centre in enumerate(patches.centres):
        assert np.allclose(np.argwhere(patches.cells == number).mean(axis=0)[::-1] + 0.5, centre)


def test_a_folder_gives_the_same_weights(network_weights, published, tmp_path):
    (tmp_path / "model.safetensors").symlink_to(published)
    assert np.array_equal(weights.fetch_weights(str(tmp_path)).embedding, network_weights.embedding)


def test_a_folder_without_the_network_is_refused(tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    with pytest.raises(ModelError, match=r"a folder that holds model\.safetensors"):
        weights.fetch_weights(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ModelError, match="cannot read"):
        weights.fetch_weights(str(tmp_path))
    safetensors.save_file({"conv1.weight": np.zeros(3, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="does not hold a network of the form"):
        weights.fetch_weights(str(tmp_path))
    os.truncate(tmp_path / "model.safetensors", 10**10)
    with pytest.raises(ModelError, match="has over 268,435,456 bytes"):
        weights.fetch_weights(str(tmp_path))


def test_a_download_that_fails_or_differs_says_what_to_do(monkeypatch, tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: None)

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(hub, "hf_hub_download", offline)
    with pytest.raises(ModelError, match=r"cannot download .* go online, or put"):
        weights.fetch_weights()
    (tmp_path / "other").write_bytes(b"other weights")
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: tmp_path / "other")
    with pytest.raises(ModelError, match="another checksum"):
        weights.fetch_weights()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(ModelError, match=r"extra dasc_ros\[deep\]; install it"):
        weights.fetch_weights()


def test_the_largest_bytes_are_multiplied_exactly():
    """CPUs without VNNI need the runtime's slower products for this."""
    pytest.importorskip("onnxruntime")
    graph, matrix = Graph(), np.tile(np.int8([127, -127]), (384, 16))
    output = graph.add(BYTE_PRODUCT, "rows", matrix, np.ones(32, np.float32), domain=FUSED)
    rows = np.ones((50, 384), np.float32)
    assert np.allclose(graph.program(["rows"], output).run({"rows": rows}), rows @ matrix, rtol=1e-4)
