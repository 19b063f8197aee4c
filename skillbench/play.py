"""Films of chosen skills, side by side."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skillbench import files
from skillbench.errors import InputError
from skillbench.evaluation.episodes import Episodes, Trial

MAX_SKILLS = 16
SUFFIXES = (".gif", ".mp4")
_FRAMES_PER_SECOND = 25
_TILE_WIDTH = 288


def play(policy: Any, skills: np.ndarray, labels: list[str], trial: Trial, seconds: float, path: Path) -> None:
    """Write one episode of each skill, in real time and for at most `seconds`."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} must end in {' or '.join(SUFFIXES)}")
    if len(skills) > MAX_SKILLS:
        raise InputError(f"{len(skills)} skills are past the limit of {MAX_SKILLS} in one film")
    episodes = Episodes(policy, skills, trial)
    steps_per_second = episodes.simulation.frames_per_second
    stride = max(round(steps_per_second / _FRAMES_PER_SECOND), 1)
    rate = steps_per_second / stride
    timing: dict[str, Any] = {"fps": rate, "macro_block_size": 2}
    if path.suffix.lower() == ".gif":
        timing = {"mode": "I", "duration": 1000 / rate, "loop": 0}
    last_step = min(math.ceil(seconds * steps_per_second), trial.task.episode_steps)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with files.replacing(path) as partial:
            partial.touch()  # an unwritable folder fails here, before any rendering
            with imageio.get_writer(partial, **timing) as writer:
                for frame in frames(episodes, labels, stride, last_step):
                    writer.append_data(frame)
    finally:
        episodes.simulation.close()


def frames(episodes: Episodes, labels: list[str], stride: int, last_step: int) -> Iterator[np.ndarray]:
    """A grid of labelled pictures at every `stride` steps. An episode that has ended keeps its last picture."""
    columns = min(len(labels), 4)
    font = ImageFont.load_default(14)
    for states in episodes:
        step = states.step.max(initial=0)
        if step % stride == 0:
            tiles = [Image.fromarray(episodes.simulation.render(row)) for row in range(len(labels))]
            width, height = _TILE_WIDTH, 2 * round(_TILE_WIDTH * tiles[0].height / tiles[0].width / 2) or 2
            sheet = Image.new("RGB", (columns * width, math.ceil(len(labels) / columns) * height), "white")
            draw = ImageDraw.Draw(sheet)
            for index, (tile, label) in enumerate(zip(tiles, labels, strict=True)):
                left, top = index % columns * width, index // columns * height
                sheet.paste(tile.resize((width, height), Image.Resampling.LANCZOS), (left, top))
                draw.text((left + 8, top + 6), label, "black", font, stroke_width=2, stroke_fill="white")
            yield np.asarray(sheet)
        if step >= last_step:
            return
