"""Settings of the features, the dictionaries and the detector."""

from dataclasses import dataclass

from dasc_ros.errors import SettingsError
from dasc_ros.limits import MAX_CLASSES, MAX_FEATURES, RESOLUTIONS
from dasc_ros.settings.schema import Checked, setting

DEFAULT_NETWORK = "facebook/dinov2-small"


@dataclass(frozen=True)
class FeatureSettings(Checked):
    resolution: int = setting(
        640, "Images are brought to the area of a 4:3 frame of this width", within=RESOLUTIONS
    )
    zoom: float = setting(2.0, "Smaller images are enlarged towards it by at most this", within=(1, 4))
    keypoints: str = setting("corners", "Where features are taken", choices=("corners", "grid"))
    max_features: int = setting(1600, "Corners in an image of that area, at most", within=(1, MAX_FEATURES))
    grid_step: int = setting(8, "Pixels between grid points, on each level", within=(2, 64))
    levels: int = setting(8, "Pyramid levels with features, each 1.41 times coarser", within=(1, 16))
    patch_size: float = setting(22.0, "Side of a descriptor's window, in its level's pixels", within=(8, 128))
    oriented: bool = setting(True, "Turn each window with its feature; otherwise it is upright")
    root_sift: bool = setting(True, "Take the square root of the SIFT histograms")
    colour_weight: float = setting(0.8, "Weight of colour beside SIFT; 0 leaves it out", within=(0, 10))
    whitened_size: int = setting(48, "SIFT is whitened to this length; 0 leaves it as it is", within=(0, 128))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.whitened_size % 16:
            raise SettingsError(f"whitened_size must be a multiple of 16, not {self.whitened_size}")


@dataclass(frozen=True)
class DictionarySettings(Checked):
    atoms: int = setting(512, "Atoms in a class's dictionary, at most", within=(1, 16384))
    class_features: int = setting(6000, "Features that a dictionary learns from", within=(1, 1_000_000))
    iterations: int = setting(3, "Rounds of Eq. 6-10", within=(0, 1000))
    lam: float = setting(0.5, "Lambda: the weight of sparsity in Eq. 4 and 6", within=(0.001, 1.9))
    mu: float = setting(0.15, "Mu: the weight of the negatives' smoothness in Eq. 6", within=(1e-6, 1000))
    negative_weight: float = setting(
        1.0, "Weight of all negatives together, against all of a class's features", within=(0, 10000)
    )
    nonnegative: bool = setting(True, "Allow no negative coefficient in a code")
    solver_passes: int = setting(1, "Passes of the lasso solver; 0 solves exactly", within=(0, 1000))


@dataclass(frozen=True)
class DetectorSettings(Checked):
    detect: bool = setting(True, "Find objects and their boxes; otherwise label features and whole images")
    min_score: float = setting(0.5, "Detections that score lower are dropped", within=(0, 1))
    max_resolution: int = setting(
        1824,
        "To detect, a larger frame keeps its pixels up to this width's area, and gets more features",
        within=RESOLUTIONS,
        formerly=RESOLUTIONS[0],
    )
    max_candidates: int = setting(
        40, "Places that are verified in a frame; more in a larger one", within=(1, MAX_FEATURES), formerly=48
    )
    unfocused_classes: int = setting(
        64,
        "With more classes, a frame is coded against its likeliest ones alone",
        within=(1, MAX_CLASSES),
        formerly=MAX_CLASSES,
    )
    background_atoms: int = setting(4096, "Atoms that stand for everything not taught", within=(1, 65536))
    copies: int = setting(3, "Tilted, blurred and relit copies of each view", within=(0, 32))
    stored_features: int = setting(
        30000, "Features kept to vote, for each class; more if its views need them", within=(100, 1_000_000)
    )


@dataclass(frozen=True)
class PatchSettings(Checked):
    patches: bool = setting(
        False,
        "Use a pretrained network's patches: beside SIFT to detect, or else in its place",
        formerly=False,
    )
    network: str = setting(
        DEFAULT_NETWORK, "This name on Hugging Face, or a folder with its weights", formerly=DEFAULT_NETWORK
    )
    max_patches: int = setting(720, "Patches in a VGA frame, at most", within=(16, 4096), formerly=720)
    close_looks: int = setting(
        24, "Candidates in a VGA frame that the network sees enlarged, at most", within=(1, 256), formerly=24
    )
    collages: int = setting(
        50,
        "Pictures pasted together to learn from, times the root of the classes",
        within=(0, 1000),
        formerly=50,
    )


@dataclass(frozen=True)
class MethodSettings(PatchSettings, DetectorSettings, DictionarySettings, FeatureSettings):
    seed: int = setting(0, "The same seed and photos give the same model", within=(0, 2**32 - 1))

    @property
    def patches_alone(self) -> bool:
        """Whether patches take SIFT's place, rather than stand beside it."""
        return self.patches and not self.detect
