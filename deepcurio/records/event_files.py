"""TensorBoard's event files: a run for the mean over seeds, and one for each seed.

Records are appended directly, since `SummaryWriter` would cost a thread and an open file for each seed.
"""

import io
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from deepcurio.analysis.evaluation_policy import describe_evaluation_policy
from deepcurio.options import dotted
from deepcurio.storage.files import sync

NAME = "events.out.tfevents.deepcurio"
POLICY_TAG = "eval/policy"
"""The text summary and the hyperparameter that name the policy of the `eval/` scalars."""


class Board:
    def __init__(
        self, folder: Path, seeds: Sequence[int], settings: dict[str, Any], continuing: bool = False
    ) -> None:
        """`seeds` are the first seeds of the run: those that get curves of their own."""
        self.hparams = dict(dotted(settings))
        if settings["evaluation"]["episodes"]:
            self.hparams[POLICY_TAG] = describe_evaluation_policy(settings, continuing)
        self.folders = [folder / name for name in ("mean", *(f"seed_{seed}" for seed in seeds))]
        self.files: list[Path] = []

    def mark(self) -> list[int]:
        """For each of the folders, how many bytes its files hold."""
        for file in self.files:
            file.touch()
            sync(file)
        return [sum(file.stat().st_size for file in _event_files(folder)) for folder in self.folders]

    def cut_back(self, step: int, sizes: list[int]) -> None:
        """Make the files what they were at `mark`, and go on in new ones.

        An open TensorBoard keeps its place in each file, and would miss what is written before that place.
        """
        self.files = []
        for folder, size in zip(self.folders, sizes, strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            for file in (earlier := _event_files(folder)):
                os.truncate(file, kept := min(size, file.stat().st_size))
                size -= kept
            self.files.append(file := folder / f"{NAME}.{len(earlier):06}")
            _append(file, Event(wall_time=time.time(), file_version="brain.Event:2"))
            # From the second of these on, a reader forgets what it has read of this step and later ones.
            start = SessionLog(status=SessionLog.START)
            _append(file, Event(wall_time=time.time(), step=step, session_log=start))
        # With an empty trial id, TensorBoard names the row by its directory, which is unique.
        summaries = [hparams_pb(self.hparams, trial_id="", start_time_secs=0)]
        if POLICY_TAG in self.hparams:
            summaries.append(text_pb(POLICY_TAG, self.hparams[POLICY_TAG]))
        for summary in summaries:
            converted = Summary.FromString(summary.SerializeToString())  # It may be TensorFlow's class.
            _append(self.files[0], Event(wall_time=time.time(), step=step, summary=converted))

    def log(self, step: int, metrics: dict[str, np.ndarray], sound: np.ndarray) -> None:
        """The mean is over the `sound` seeds."""
        table = np.stack(list(metrics.values()), 1)
        counted = np.isfinite(table) & sound[:, None]
        mean = np.where(counted, table, 0).sum(0) / np.where(counted.any(0), counted.sum(0), np.nan)
        rows = [mean.tolist(), *table[: len(self.files) - 1].tolist()]
        for file, row in zip(self.files, rows, strict=True):
            event = Event(wall_time=time.time(), step=step)
            for tag, value in zip(metrics, row, strict=True):
                if math.isfinite(value):
                    event.summary.value.add(tag=tag, simple_value=value)
            _append(file, event)

    def show(
        self,
        step: int,
        tag: str,
        draw: Callable[[np.ndarray], np.ndarray],
        seeds: np.ndarray,
        overall: np.ndarray,
    ) -> None:
        """Draw `overall` for the run `mean`, and a row of `seeds` for each seed's run."""
        from PIL import Image  # Most runs have no pictures.

        for file, values in zip(self.files, [overall, *seeds], strict=False):
            picture, png = Image.fromarray(draw(values)), io.BytesIO()
            picture.save(png, "PNG", compress_level=1)
            event = Event(wall_time=time.time(), step=step)
            image = event.summary.value.add(tag=tag).image
            image.width, image.height, image.colorspace = *picture.size, 3
            image.encoded_image_string = png.getvalue()
            _append(file, event)


def _event_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{NAME}*"))


def _append(path: Path, event: Event) -> None:
    with path.open("ab") as file:
        RecordWriter(file).write(event.SerializeToString())
