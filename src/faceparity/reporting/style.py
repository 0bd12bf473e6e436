"""The look that all figures share, and how they are saved."""

import warnings
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from faceparity.reporting.views import View
from faceparity.terms import UNKNOWN

# Okabe and Ito's colours, which stay apart in every common kind of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "os^Dv"
GREY, INK = "#8A8F98", "#1F2933"
WIDTH = 9.0
RC: Any = {
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#E6E8EB",
    "legend.frameon": False,
    "text.parse_math": False,  # A group may have dollar signs in its name.
    "svg.fonttype": "none",
    "svg.hashsalt": "faceparity",
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}


class Look(NamedTuple):
    colour: str
    marker: str


Palette = dict[str, dict[str, Look]]


def palette(views: Sequence[View]) -> Palette:
    """One look for each group, kept in every figure."""
    looks: Palette = {}
    for name in views[0].audit.attributes:
        audits = [audit for view in views for audit in (view.recall, view.verification) if audit]
        labels = dict.fromkeys(label for audit in audits for label in audit.attributes[name].groups if label != UNKNOWN)
        looks[name] = dict(zip(labels, map(Look, cycle(COLOURS), cycle(MARKERS)), strict=False))
        looks[name][UNKNOWN] = Look(GREY, "X")
    return looks


def save_figure(folder: Path, name: str, rendered: bool, draw: Callable[..., Figure], *arguments: object) -> None:
    # Glyphs that the font lacks are left for the browser to find.
    with mpl.rc_context(RC), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = draw(*arguments)
        if rendered:
            figure.supxlabel("Rendered demo faces", x=0.995, ha="right", fontsize=7.5, color="#5B6470")
        figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # The layout is done, and is most of the cost.
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
