"""Settings of the whole-image classifier, and the presets that are about it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dasc_ros.errors import SettingsError
from dasc_ros.settings.method import MethodSettings
from dasc_ros.settings.schema import setting

ENCODERS = ("dasc", "sparse", "vq", "soft", "local_soft", "llc", "salient", "category_saliency")
FORMS = ("plain", "unsigned", "located")


class Branch(NamedTuple):
    """One way from features to a part of the SVM's input."""

    encoder: str
    form: str
    levels: int  # of the spatial pyramid


@dataclass(frozen=True)
class ClassifierSettings(MethodSettings):
    classifier: str = setting(
        "response", "What names the whole image", choices=("response", "reconstruction", "svm")
    )
    cross_validate: bool = setting(False, "Choose lam and mu on features held out of the dictionaries")
    encoder: str = setting("dasc", "The codes that the SVM sees", choices=ENCODERS)
    form: str = setting("plain", "The form of the descriptors that the encoder is given", choices=FORMS)
    joined_encoder: str = setting("none", "More codes, set beside those", choices=("none", *ENCODERS))
    joined_form: str = setting("plain", "The form for the joined encoder", choices=FORMS)
    codewords: int = setting(1024, "Size of the codebook or dictionary that classes share", within=(1, 65536))
    class_codewords: int = setting(
        128, "Size of each class's codebook in category_saliency", within=(1, 4096)
    )
    neighbours: int = setting(5, "Nearest codewords that a local encoder looks at", within=(2, 32))
    sigma: float = setting(0.1, "Width of the soft assignments' Gaussian", within=(0.001, 100))
    locality: float = setting(0.01, "Weight of LLC's penalty on far codewords", within=(1e-5, 100))
    pooling: str = setting("max", "How the codes of a region become one", choices=("max", "average"))
    pooling_levels: int = setting(1, "Spatial pyramid: 3 pools over 1, 4 and 16 regions", within=(1, 4))
    pooling_power: float = setting(1.0, "Pooled codes are raised to this power", within=(0.1, 4))
    svm_loss: str = setting("hinge", "What the SVM minimises", choices=("hinge", "least_squares"))
    svm_cost: float = setting(10.0, "The SVM's C: the price of a margin violation", within=(1e-3, 1e6))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classifier != "svm" and (self.encoder, self.joined_encoder) != ("dasc", "none"):
            raise SettingsError(f"only classifier 'svm' takes an encoder, not {self.classifier!r}")
        for branch in self.branches:
            if branch.form != "plain" and (branch.encoder == "dasc" or self.whitened_size):
                raise SettingsError(
                    f"form {branch.form!r} needs whitened_size 0, and an encoder other than 'dasc'"
                )

    @property
    def branches(self) -> tuple[Branch, ...]:
        """In the `located` form, positions stand in for the pyramid's finest level."""
        pairs = [(self.encoder, self.form), (self.joined_encoder, self.joined_form)]
        if self.patches_alone:  # the other forms rearrange SIFT's histograms
            pairs = list(dict.fromkeys((encoder, "plain") for encoder, _ in pairs))
        return tuple(
            Branch(encoder, form, max(self.pooling_levels - (form == "located"), 1))
            for encoder, form in pairs
            if encoder != "none"
        )

    @property
    def uses_dictionaries(self) -> bool:
        return any(branch.encoder == "dasc" for branch in self.branches)


_WHOLE_IMAGES: dict[str, Any] = {
    "detect": False,
    "resolution": 320,
    "zoom": 2.0,
    "grid_step": 6,
    "oriented": False,
    "root_sift": True,
    "atoms": 512,
    "class_features": 1000,
    "iterations": 3,
    "mu": 0.15,
    "nonnegative": True,
    "solver_passes": 0,
    "pooling_levels": 3,
}

# The paper leaves the corners and the descriptor's details open, and cross-validates the weights.
PAPER: dict[str, Any] = _WHOLE_IMAGES | {
    "keypoints": "corners",
    "max_features": 1000,
    "levels": 4,
    "patch_size": 36.0,
    "colour_weight": 0.0,
    "whitened_size": 48,
    "lam": 0.7,
    "negative_weight": 1.0,
}

CATEGORIES: dict[str, Any] = _WHOLE_IMAGES | {
    "keypoints": "grid",
    "max_features": 2000,
    "levels": 5,
    "patch_size": 28.0,
    "colour_weight": 0.6,
    "whitened_size": 0,
    "lam": 0.15,
    "negative_weight": 19.0,
    "classifier": "svm",
    "encoder": "local_soft",
    "form": "unsigned",
    "joined_encoder": "local_soft",
    "joined_form": "located",
    "codewords": 4096,
    "neighbours": 10,
    "sigma": 0.12,
    "svm_loss": "least_squares",
    "svm_cost": 50.0,
}
