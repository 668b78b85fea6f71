"""Writes a recording's frames for a labelling tool, with a model's detections as a first draft."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from dasc_ros.errors import DataError
from dasc_ros.evaluation.stamps import Moment, with_moments
from dasc_ros.io.files import new_folder
from dasc_ros.io.frames import Frame, Frames
from dasc_ros.io.images import encode_image
from dasc_ros.io.labels.yolo_writer import write_names, yolo_lines
from dasc_ros.records import Instance, Progress, silent
from dasc_ros.threads import map_in_order

if TYPE_CHECKING:
    from dasc_ros.recognizer import Recognizer


def export_frames(
    frames: Frames, folder: Path, recognizer: "Recognizer | None", every: int = 1, progress: Progress = silent
) -> int:
    """Fill a new folder as a YOLO split whose file names are the stamps. Returns the number of frames."""
    if frames.rate is None:
        raise DataError(f"{frames.path} is not a bag or a video")

    def export(item: tuple[Moment, Frame]) -> bool:
        moment, frame = item
        if (image := frames.image_of(frame)) is None:
            return False
        (draft / "images" / f"{moment.file_stem}.png").write_bytes(encode_image(image, ".png"))
        if recognizer:
            found = [Instance(each.label, each.box) for each in recognizer.recognize(image).detections]
            lines = yolo_lines(found, recognizer.model.classes, image.shape[1], image.shape[0])
            (draft / "labels" / f"{moment.file_stem}.txt").write_text(lines)
        return True

    with new_folder(folder) as draft:
        (draft / "images").mkdir(parents=True)
        if recognizer:
            (draft / "labels").mkdir()
            write_names(draft, recognizer.model.classes)
        chosen = islice(with_moments(frames), 0, None, every)
        return sum(progress(map_in_order(export, chosen), "Exporting", -(-frames.count // every)))
