"""Maps and frames as RGB bytes for TensorBoard."""

import numpy as np

from deepcurio.observations import channels_first

LEAST_SIDE = 480
GREY = 0.35


def heat_map(values: np.ndarray, logarithmic: bool) -> np.ndarray:
    """Dark for the least and bright for the most. Cells with no value are grey, and with no visit black."""
    from matplotlib import colormaps, colors  # A slow import, which most runs are spared.

    shown = np.ma.masked_invalid(np.log1p(values) if logarithmic else values)
    shares = colors.Normalize(0 if logarithmic else None)(shown)
    picture = colormaps["viridis"].with_extremes(bad=str(GREY))(shares)[..., :3]
    if logarithmic:
        picture[values == 0] = 0
    return _enlarged(picture)


def frame_sheet(frames: np.ndarray) -> np.ndarray:
    """`[rows, columns, ...]` pictures with shades from 0 to 1, side by side."""
    rows = [np.hstack([_framed(_colours(frame)) for frame in row]) for row in frames]
    return _enlarged(np.vstack(rows))


def _colours(frame: np.ndarray) -> np.ndarray:
    """Grey and RGB stay. Any other channels get a colour each."""
    from matplotlib import colormaps

    frame = np.moveaxis(frame, -3, -1) if channels_first(frame.shape) else frame
    frame = np.atleast_3d(frame[-1] if frame.ndim == 4 else frame)
    channels = frame.shape[-1]
    palettes = {1: np.ones((1, 3)), 3: np.eye(3)}
    return frame @ palettes.get(channels, colormaps["tab10"](np.arange(channels) % 10)[:, :3])


def _framed(picture: np.ndarray) -> np.ndarray:
    return np.pad(picture, ((1, 1), (1, 1), (0, 0)), constant_values=GREY)


def _enlarged(picture: np.ndarray) -> np.ndarray:
    factor = -(-LEAST_SIDE // max(picture.shape[:2]))
    return (255 * np.nan_to_num(picture).clip(0, 1)).astype(np.uint8).repeat(factor, 0).repeat(factor, 1)
