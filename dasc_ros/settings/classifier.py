"""Settings of the whole-image classifier, and the presets that are about it."""

from dataclasses import dataclass
from typing import Any

from dasc_ros.errors import SettingsError
from dasc_ros.settings.schema import Checked, setting

ENCODERS = ("dasc", "sparse", "vq", "soft", "local_soft", "llc", "salient", "category_saliency")


@dataclass(frozen=True)
class ClassifierSettings(Checked):
    classifier: str = setting(
        "response", "What names the whole image", choices=("response", "reconstruction", "svm")
    )
    cross_validate: bool = setting(False, "Choose lam and mu on features held out of the dictionaries")
    encoder: str = setting("dasc", "The codes that the SVM sees", choices=ENCODERS)
    joined_encoder: str = setting("none", "More codes, set beside those", choices=("none", *ENCODERS))
    codewords: int = setting(1024, "Size of the codebook or dictionary that classes share", within=(1, 65536))
    class_codewords: int = setting(128, "Size of each class's codebook in category_saliency", within=(1, 4096))
    neighbours: int = setting(5, "Nearest codewords that a local encoder looks at", within=(2, 32))
    sigma: float = setting(0.1, "Width of the soft assignments' Gaussian", within=(0.001, 100))
    locality: float = setting(0.01, "Weight of LLC's penalty on far codewords", within=(1e-5, 100))
    pooling: str = setting("max", "How the codes of a region become one", choices=("max", "average"))
    pooling_levels: int = setting(1, "Spatial pyramid: 3 pools over 1, 4 and 16 regions", within=(1, 4))
    pooling_power: float = setting(1.0, "Pooled codes are raised to this power", within=(0.1, 4))
    svm_cost: float = setting(10.0, "The SVM's C: the price of a margin violation", within=(1e-3, 1e6))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classifier != "svm" and (self.encoder, self.joined_encoder) != ("dasc", "none"):
            raise SettingsError(f"only classifier 'svm' takes an encoder, not {self.classifier!r}")

    @property
    def encoders(self) -> tuple[str, ...]:
        return tuple(name for name in (self.encoder, self.joined_encoder) if name != "none")

    @property
    def uses_dictionaries(self) -> bool:
        return "dasc" in self.encoders


_WHOLE_GREY_IMAGES: dict[str, Any] = {
    "detect": False,
    "oriented": False,
    "colour_weight": 0.0,
    "whitened_size": 0,
    "resolution": 320,
    "zoom": 2.0,
    "solver_passes": 0,
    "nonnegative": True,
    "lam": 0.15,
    "mu": 0.15,
}

PAPER: dict[str, Any] = _WHOLE_GREY_IMAGES | {
    "keypoints": "corners",
    "max_features": 400,
    "levels": 1,
    "patch_size": 32.0,
    "root_sift": False,
    "atoms": 512,
    "class_features": 1000,
    "iterations": 3,
    "negative_weight": 1.0,
}

CATEGORIES: dict[str, Any] = _WHOLE_GREY_IMAGES | {
    "keypoints": "grid",
    "grid_step": 6,
    "levels": 3,
    "patch_size": 24.0,
    "root_sift": True,
    "class_features": 3000,
    "classifier": "svm",
    "encoder": "llc",
    "codewords": 4096,
    "pooling_levels": 3,
}
