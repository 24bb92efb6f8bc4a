"""What all figures of a report share: their width and style, the words, and each method's look."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import matplotlib as mpl
import matplotlib.style
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999"
"""Okabe and Ito's, with grey for their yellow, which is lost on white."""
DASHES = "-", "--", ":", "-."
MARKERS = "o", "s", "^", "D"
SETTINGS: Any = {
    "text.parse_math": False,  # A name with two $ is text.
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse type 3.
}


@contextmanager
def styled(styles: Sequence[Any] = ()) -> Iterator[None]:
    with matplotlib.style.context([SETTINGS, *styles], after_reset=True):
        yield


class Canvas:
    """`label` gives the words for a name. Make it under `styled`, whose colours and font size it takes."""

    def __init__(self, methods: Sequence[str], width: float, label: Callable[[str], str] = str) -> None:
        self.width, self.label, self.looks = width, label, {}
        self.em = mpl.rcParams["font.size"] / 72
        """The font's size in inches. Sizes are reckoned in it, so that a larger font gets more room."""
        colours = mpl.rcParams["axes.prop_cycle"].by_key().get("color", COLOURS)
        for place, method in enumerate(methods):
            lap, colour = divmod(place, len(colours))
            dashes, marker = DASHES[lap % len(DASHES)], MARKERS[lap % len(MARKERS)]
            self.looks[method] = mpl.colors.to_hex(colours[colour]), dashes, marker

    def across(self, count: int, least: float, margin: float = 0) -> int:
        """How many of `count` panels share a row, if each needs `least` inches, and all of them `margin`."""
        fitting = max(1, int((self.width - margin) / least))
        return math.ceil(count / math.ceil(count / fitting))

    def panels(self, count: int, across: int, height: float, margin: float = 0) -> tuple[Figure, list[Axes]]:
        rows = math.ceil(count / across)
        figure = Figure((self.width, rows * height + margin), layout="constrained")
        return figure, [figure.add_subplot(rows, across, place + 1) for place in range(count)]

    def wrapped(self, text: str, inches: float) -> str:
        return fill(text, max(6, int(inches / self.length("x"))))

    def length(self, text: str) -> float:
        """About how many inches the longest line takes."""
        return 0.6 * self.em * max(map(len, text.splitlines() or [""]))

    def legend(self, figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
        """Below the panels. The figure grows to hold it."""
        names = [self.wrapped(name, self.width - 5 * self.em) for name in names]
        columns = self.across(len(names), max(map(self.length, names)) + 3.5 * self.em)
        figure.legend(
            handles, names, loc="outside lower center", ncols=columns, columnspacing=1, handlelength=1.6
        )
        lines = math.ceil(sum(name.count("\n") + 1 for name in names) / columns)
        figure.set_figheight(figure.get_figheight() + (1 + 1.5 * lines) * self.em)


def share(panels: Sequence[Axes], scales: Sequence[object], axis: str) -> None:
    """Give the panels that have the same entry in `scales` one range on the axis `x` or `y`."""
    for scale in set(scales):
        alike = [axes for axes, own in zip(panels, scales, strict=True) if own == scale]
        lows, highs = zip(*(getattr(axes.dataLim, f"interval{axis}") for axes in alike), strict=True)
        for axes in alike:
            if min(lows) <= max(highs):
                setattr(axes.dataLim, f"interval{axis}", (min(lows), max(highs)))
                axes.autoscale(axis=axis)  # type: ignore[arg-type]
