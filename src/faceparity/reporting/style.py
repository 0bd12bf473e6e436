"""The look that all figures share, and how they are saved."""

import base64
import re
import warnings
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from faceparity.reporting.fonts import families_for
from faceparity.reporting.views import View
from faceparity.reporting.wording import RENDERED_MARK
from faceparity.terms import UNKNOWN

# Okabe and Ito's colours, which stay apart in every common kind of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "os^Dv"
GREY, INK = "#8A8F98", "#1F2933"
PANEL_WIDTH = 3.4  # inches, which a phone shows at about their size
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
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
    "legend.handlelength": 1.2,
    "legend.columnspacing": 0.8,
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


class Picture(NamedTuple):
    """SVG in base64, for the page."""

    wide: str
    stacked: str | None  # the same panels one under another, for a phone


def save_figure(stem: Path, rendered: bool, names: str, draw: Callable[..., Figure], *arguments: object) -> Picture:
    """Write it as SVG and PDF. `names` has the users' words that it may show."""
    families = families_for(names)
    # Other scripts are drawn as outlines, as a reader may lack their fonts and Type 42 cannot hold them all.
    fonts: Any = {"font.family": families, "svg.fonttype": "path", "pdf.fonttype": 3} if len(families) > 1 else {}
    svg = stem.with_name(f"{stem.name}.svg")
    with mpl.rc_context(RC | fonts), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = draw(*arguments)
        for axis in figure.axes if rendered else ():
            axis.set_title(RENDERED_MARK, loc="right", fontsize=7, color="#5B6470", pad=3)
        figure.savefig(svg, metadata={"Date": None})
        figure.set_layout_engine("none")  # The layout is done, and is most of the cost.
        figure.savefig(svg.with_suffix(".pdf"), metadata={"CreationDate": None})
    text = svg.read_text(encoding="utf-8")
    return Picture(_base64(text), _base64(_stacked(text, figure)) if len(figure.subfigs) > 1 else None)


def _stacked(svg: str, figure: Figure) -> str:
    """Windows on one copy of the drawing, which spares drawing it again."""
    width, height = 72 * figure.get_size_inches()
    drawing = re.sub(r"^.*?<svg[^>]*>|</svg>\s*$", "", svg, flags=re.DOTALL)
    boxes = [panel.bbox_relative for panel in figure.subfigs]
    windows, top = [], 0.0
    for box in boxes:
        across, down = width * box.width, height * box.height
        view = f"{width * box.x0:.1f} {height * (1 - box.y1):.1f} {across:.1f} {down:.1f}"
        windows.append(
            f'<svg y="{top:.1f}" width="{across:.1f}" height="{down:.1f}" viewBox="{view}"><use href="#all"/></svg>'
        )
        top += down
    widest = width * max(box.width for box in boxes)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{widest:.1f}pt" height="{top:.1f}pt" viewBox="0 0 {widest:.1f} {top:.1f}">'
        f'<defs><g id="all">{drawing}</g></defs>{"".join(windows)}</svg>'
    )


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
