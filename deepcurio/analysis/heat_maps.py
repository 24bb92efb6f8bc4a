"""The figures that show numbers as colours: square tables, and visits to a grid world."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke

from deepcurio.analysis.canvas import Canvas

MARKS = "#E4002B", "#FF7F00", "#F781BF", "#000000"
"""For landmarks. Viridis has none of these."""


@dataclass
class Scale:
    """What a square table's numbers are. The middle of their range means no effect."""

    column: str
    label: str
    lowest: float
    highest: float


def matrices(canvas: Canvas, tables: dict[str, pd.DataFrame], scale: Scale) -> Figure:
    """A panel for each table of pairs, which has the columns `row`, `column`, `low` and `high`."""
    names = {title: list(dict.fromkeys([x["row"].iloc[0], *x["column"]])) for title, x in tables.items()}
    words = {
        name: canvas.wrapped(canvas.label(name), 0.33 * min(canvas.width, 6))
        for each in names.values()
        for name in each
    }
    side, longest, em = max(map(len, names.values())), max(map(canvas.length, words.values())), canvas.em
    across = canvas.across(len(tables), longest + (2 + 4.6 * side) * em)
    cell = (canvas.width / across - longest - 2 * em) / side
    lines = max(2, *(word.count("\n") + 1 for word in words.values()))
    height = side * (0.4 + 1.2 * lines) * em + longest + 3 * em
    figure, panels = canvas.panels(len(tables), across, height, margin=6 * em)
    shades = mpl.cm.ScalarMappable(norm := Normalize(scale.lowest, scale.highest), "PuOr")
    for axes, (title, pairs) in zip(panels, tables.items(), strict=True):
        order, ticks = names[title], range(len(names[title]))
        square = pairs.pivot(index="row", columns="column", values=scale.column).reindex(
            index=order, columns=order
        )
        axes.pcolormesh(ticks, ticks, square.to_numpy(float), cmap=shades.cmap, norm=norm)
        for pair in pairs.dropna(subset=scale.column).itertuples():
            place, value = (order.index(pair.column), order.index(pair.row)), getattr(pair, scale.column)
            even = (scale.lowest + scale.highest) / 2
            _write(axes, place, (value, pair.low, pair.high), shades.to_rgba(value), even, cell / em)
        shown, slant = [words[name] for name in order], 45 if cell > 1.7 * lines * em else 90
        axes.set_xticks(ticks, shown, rotation=slant, ha="right", va="center", rotation_mode="anchor")
        axes.set_yticks(ticks, shown)
        axes.invert_yaxis()
        axes.set_title(canvas.wrapped(title, cell * side))
    label = canvas.wrapped(f"{scale.label}. Bold: its 95% interval excludes {even:g}", 0.6 * canvas.width)
    figure.colorbar(shades, ax=panels, location="bottom", label=label, aspect=30, shrink=0.6, pad=0.02)
    return figure


def _write(
    axes: Axes, place: tuple[int, int], numbers: tuple[float, ...], colour: Any, even: float, ems: float
) -> None:
    """A cell's number, and its interval if the cell's width, `ems`, has room for it."""
    (value, low, high), size = numbers, mpl.rcParams["font.size"]
    dark = np.dot(np.power(colour[:3], 2.2), (0.2126, 0.7152, 0.0722)) < 0.18  # WCAG's even contrast.
    write = partial(axes.text, ha="center", va="center", color="white" if dark else "black", in_layout=False)
    interval = f"{_short(low)}, {_short(high)}"
    roomy = np.isfinite(low) and ems >= 0.75 * 0.5 * len(interval) + 0.3
    text, weight = _short(value), "bold" if low > even or high < even else "normal"
    fitting = min(1, ems / (0.7 * len(text)))
    write(place[0], place[1] - 0.17 * roomy, text, weight=weight, size=size * fitting)
    if roomy:
        write(place[0], place[1] + 0.25, interval, size=0.75 * size)


def _short(number: float) -> str:
    return f"{number:z.2f}".replace("0.", ".").replace("1.00", "1").replace("-", "−")


def visits(canvas: Canvas, maps: dict[str, np.ndarray], landmarks: dict[str, list[int]], note: str) -> Figure:
    """A panel for each method. `note` ends the colour bar's label."""
    across, (rows, columns) = canvas.across(len(maps), 11 * canvas.em), next(iter(maps.values())).shape
    side = min(canvas.width / across, 2.4)
    titles = [canvas.wrapped(canvas.label(method), side - canvas.em) for method in maps]
    height = side * min(rows / columns, 1.5) + 1.3 * canvas.em * max(
        title.count("\n") + 1 for title in titles
    )
    figure, panels = canvas.panels(len(maps), across, height, margin=8 * canvas.em)
    seen = np.concatenate([shares[shares > 0] for shares in maps.values()])
    scale = LogNorm(min(seen.min(), seen.max() / 10), seen.max())
    colours = mpl.colormaps["viridis"].with_extremes(bad="0.75", under="white")
    keys: dict[str, Artist] = {}
    for axes, title, shares in zip(panels, titles, maps.values(), strict=True):
        image = axes.imshow(np.where(shares == 0, 1e-30, shares), colours, scale, interpolation="none")
        axes.set(title=title, xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="0.6")
        for at, (name, cells) in enumerate(landmarks.items()):
            keys[canvas.label(name)] = _mark(axes, np.divmod(cells, shares.shape[1]), MARKS[at % len(MARKS)])
    keys |= {"never visited": Patch(fc="white", ec="0.6"), "unreachable": Patch(fc="0.75")}
    label = f"Share of steps{note}"
    figure.colorbar(image, ax=panels, location="bottom", label=label, aspect=30, shrink=0.6, format="%g")
    canvas.legend(figure, [*keys.values()], [*keys])
    return figure


def _mark(axes: Axes, cells: tuple[np.ndarray, np.ndarray], colour: str) -> Artist:
    """A frame around each patch of cells, which leaves their colours to be seen. Returns its key."""
    from scipy import ndimage

    mask = np.zeros(axes.images[0].get_size(), bool)
    mask[cells], pad = True, 0.01 * max(mask.shape)
    for rows, columns in ndimage.find_objects(ndimage.label(mask)[0]):
        corner = columns.start - 0.5 - pad, rows.start - 0.5 - pad
        size = columns.stop - columns.start + 2 * pad, rows.stop - rows.start + 2 * pad
        frame = Rectangle(
            corner, *size, fill=False, ec=colour, lw=1, clip_on=False, zorder=3, in_layout=False
        )
        axes.add_artist(frame).set_path_effects([withStroke(linewidth=1.8, foreground="white")])
    return Patch(fill=False, ec=colour)
