"""What the encoders' experiments share: equal features, and one way to score an encoder on them."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from benchmarks.papers.protocol import LITERAL, Draw, accuracy, describe, dictionaries_for, examples_of
from dasc_ros import Settings
from dasc_ros.classification import Described
from dasc_ros.classification.image_vectors import image_vector, make_encoders
from dasc_ros.classification.svm import learn_svm
from dasc_ros.classification.vocabularies import learn_vocabulary
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

# Each branch's codes for an image. A training image comes with its number, a new one with None.
Coder = Callable[[Described, int | None], list[sparse.csr_matrix]]

EQUAL_FEATURES = LITERAL.changed(
    {
        "keypoints": "grid",
        "grid_step": 10,
        "patch_size": 32,
        "root_sift": True,
        "zoom": 2,
        "classifier": "svm",
    }
)
POOLINGS = {"max": {"pooling": "max"}, "average": {"pooling": "average", "pooling_power": 0.5}}


class Trial:
    """One draw's features, which are computed when they are first needed."""

    def __init__(self, draw: Draw) -> None:
        self.draw, self.settings = draw, EQUAL_FEATURES.changed({"seed": draw.seed})

    @cached_property
    def training(self) -> tuple[list[Described], Array]:
        return describe(self.draw.training, self.settings)

    @cached_property
    def test(self) -> tuple[list[Described], Array]:
        return describe(self.draw.test, self.settings)

    def coder(self, settings: Settings) -> Coder:
        """The product's own encoders, as `settings` choose them."""
        dictionaries = dictionaries_for(self.draw, settings)[0] if settings.uses_dictionaries else []
        examples = examples_of(*self.training, dictionaries, settings)
        vocabularies = [learn_vocabulary(branch, examples) for branch in settings.branches]
        encoders = make_encoders(vocabularies, dictionaries, settings)
        return lambda image, number: [encode(image) for encode in encoders]

    def vectors(self, coder: Coder, poolings: list[Settings]) -> Iterator[tuple[Array, Array]]:
        """For each way to pool, the vectors of the training images and of the test images."""

        def pooled(item: tuple[int | None, Described]) -> list[Array]:
            number, image = item
            codes = coder(image, number)
            return [image_vector(codes, image.positions, each).astype(np.float16) for each in poolings]

        items = [*enumerate(self.training[0]), *((None, image) for image in self.test[0])]
        for vectors in zip(*map_in_order(pooled, items), strict=True):
            yield np.stack(vectors[: len(self.training[0])]), np.stack(vectors[len(self.training[0]) :])

    def accuracies(self, coder: Coder, settings: Settings) -> dict[str, float]:
        """By pooling, with a linear SVM."""
        poolings = [settings.changed(changes) for changes in POOLINGS.values()]
        return {
            name: accuracy(map(learn_svm(seen, self.training[1], settings).chances, new), self.test[1])
            for name, (seen, new) in zip(POOLINGS, self.vectors(coder, poolings), strict=True)
        }
