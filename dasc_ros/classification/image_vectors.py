"""From an image's features to one vector. Each branch encodes and pools them; the results are joined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from dasc_ros.classification import encoders
from dasc_ros.classification.described import Described
from dasc_ros.classification.forms import SHAPE_SIZES, form_width, in_form
from dasc_ros.classification.pooling import normalised, pool
from dasc_ros.coding.dictionary import GlobalDictionary
from dasc_ros.coding.search import AtomIndex
from dasc_ros.features.sift.extraction import Whitening
from dasc_ros.records import Array, is_array
from dasc_ros.settings import Settings
from dasc_ros.settings.whole_images import Branch

Encoder = Callable[[Described], sparse.csr_matrix]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What one branch has learned. The `dasc` encoder needs only the class dictionaries."""

    whitening: Whitening | None = None  # of a form other than `plain`
    words: Array | None = None  # (K, d); in category_saliency, one class's codebook after the other

    def fits(self, branch: Branch, classes: int, width: int, settings: Settings) -> bool:
        width, sizes = form_width(branch.form, width), SHAPE_SIZES.get(branch.form)
        count = 1 if self.words is None else max(self.words.size // width, 1)
        if branch.encoder == "category_saliency":
            count = classes * settings.class_codewords
        return (
            _fits(self.words, None if branch.encoder == "dasc" else (count, width))
            and _fits(self.whitening.mean if self.whitening else None, sizes[:1] if sizes else None)
            and _fits(self.whitening.projection if self.whitening else None, sizes)
            and (self.words is None or bool((abs(self.words) < 1.001).all()))
        )


def _fits(array: Array | None, shape: tuple[int, ...] | None) -> bool:
    return array is shape if array is None or shape is None else is_array(array, np.float32, *shape)


def make_encoders(
    vocabularies: Sequence[Vocabulary], dictionaries: Sequence[Array], settings: Settings
) -> list[Encoder]:
    """One for each of the settings' branches."""
    pairs = zip(settings.branches, vocabularies, strict=True)
    return [_encoder(branch, vocabulary, dictionaries, settings) for branch, vocabulary in pairs]


def _encoder(
    branch: Branch, vocabulary: Vocabulary, dictionaries: Sequence[Array], settings: Settings
) -> Encoder:
    own_atoms = dictionaries if vocabulary.words is None else [vocabulary.words]
    encode = _coder(branch.encoder, own_atoms, settings)
    return lambda described: encode(in_form(branch.form, vocabulary.whitening, described))


def _coder(name: str, atoms: Sequence[Array], settings: Settings) -> Callable[[Array], sparse.csr_matrix]:
    if name in ("dasc", "sparse"):
        return GlobalDictionary(atoms, settings).encode
    sigma, locality, neighbours = settings.sigma, settings.locality, settings.neighbours
    if name == "category_saliency":
        codebooks = [
            AtomIndex(own) for own in atoms[0].reshape(-1, settings.class_codewords, atoms[0].shape[1])
        ]
        return partial(encoders.code_by_category, codebooks=codebooks, neighbours=neighbours)
    by_name: dict[str, Callable[..., sparse.csr_matrix]] = {
        "vq": encoders.quantise,
        "soft": partial(encoders.assign_softly, sigma=sigma),
        "local_soft": partial(encoders.assign_locally, sigma=sigma, neighbours=neighbours),
        "llc": partial(encoders.code_locally, locality=locality, neighbours=neighbours),
        "salient": partial(encoders.code_saliently, neighbours=neighbours),
    }
    return partial(by_name[name], codebook=AtomIndex(atoms[0]))


def image_vector(all_codes: Sequence[sparse.csr_matrix], positions: Array, settings: Settings) -> Array:
    """Each branch's pooled codes, side by side with equal weight. The whole has unit length."""
    parts = [
        normalised(pool(codes, positions, branch.levels, settings.pooling), settings.pooling_power)
        for branch, codes in zip(settings.branches, all_codes, strict=True)
    ]
    return np.concatenate(parts) / len(parts) ** 0.5
