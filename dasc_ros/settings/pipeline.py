"""Settings of the features, the dictionaries and the detector."""

from dataclasses import dataclass

from dasc_ros.settings.schema import Checked, setting


@dataclass(frozen=True)
class PipelineSettings(Checked):
    seed: int = setting(0, "The same seed and photos give the same model", within=(0, 2**32 - 1))
    min_score: float = setting(0.5, "Detections that score lower are dropped", within=(0, 1))
