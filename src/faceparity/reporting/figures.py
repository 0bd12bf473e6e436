"""The report's figures, from results."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from faceparity.reporting import wording
from faceparity.reporting.style import GREY, INK, PANEL_WIDTH, Palette
from faceparity.results.audits import IdentifiedAttribute, Subjects, VerifiedAttribute
from faceparity.results.studies import RunComparison, RunResult
from faceparity.results.verdicts import DISPARITY, ERROR_NAMES
from faceparity.terms import MIN_SUBJECTS, UNKNOWN

MOST_DOTS = 300
PANELS_ACROSS = 3
LETTERS_A_LINE, MOST_LINES = 18, 3
LINE = 0.15  # inches


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """Each panel is a subfigure that can stand alone, so that a phone can show them one under another."""
    across = 2 if count == PANELS_ACROSS + 1 else min(count, PANELS_ACROSS)
    down = -(-count // across)
    figure = Figure(figsize=(PANEL_WIDTH * across, height * down))
    grid = figure.add_gridspec(down, across)
    return figure, [figure.add_subfigure(grid[place]).add_subplot() for place in range(count)]


def _wrapped(label: str, letters: int = LETTERS_A_LINE) -> str:
    """A long name keeps its start and its end, as names that start alike differ there."""
    is_wide = any(unicodedata.east_asian_width(character) == "W" for character in label)
    lines = textwrap.wrap(label, letters // 2 if is_wide else letters)
    return "\n".join(lines if len(lines) <= MOST_LINES else [*lines[: MOST_LINES - 1], f"…{lines[-1]}"])


def _title(axis: Axes, text: str) -> None:
    """Over the whole panel, which long names beside the axes leave wider than they are."""
    axis.figure.suptitle("\n".join(_wrapped(line, 40) for line in text.splitlines()), fontsize=9.5)


def _lines(labels: Iterable[str]) -> int:
    return max((label.count("\n") + 1 for label in labels), default=1)


def _legend_height(looks: Palette) -> float:
    """Of the longest legend, in two columns."""
    return max(LINE * _lines(map(_wrapped, groups)) * -(-len(groups) // 2) for groups in looks.values())


def _legend(axis: Axes, keys: dict[Line2D, str], title: str | None = None) -> None:
    if keys:
        axis.figure.legend(keys, keys.values(), title=title, loc="outside lower center", ncols=2, markerscale=2)


def recall_by_group(attributes: dict[str, IdentifiedAttribute], subjects: Subjects, looks: Palette) -> Figure:
    """Each group's mean and interval over a dot for each of its subjects."""
    rows = max(len(found.groups) for found in attributes.values())
    lines = _lines(_wrapped(label) for found in attributes.values() for label in found.groups)
    figure, axes = _panels(len(attributes), 1.2 + (0.1 + LINE * (lines + 1)) * rows)
    rng, recalls = np.random.default_rng(0), 100 * np.array(subjects.recall)
    for axis, (name, found) in zip(axes, attributes.items(), strict=True):
        for row, (label, group) in enumerate(found.groups.items()):
            colour, marker = looks[name][label]
            own = rng.permutation(recalls[np.array(subjects.labels[name]) == label])[:MOST_DOTS]
            axis.plot(own, row + rng.uniform(0.12, 0.36, len(own)), "o", ms=2.8, mew=0, alpha=0.55, color=colour)
            tested = group.subjects >= MIN_SUBJECTS and label != UNKNOWN
            axis.plot(100 * np.array(group.recall_interval), [row - 0.1] * 2, color=colour, lw=2 if tested else 1)
            axis.plot(100 * group.recall, row - 0.1, marker, color=colour, ms=6.5, mfc=colour if tested else "white")
        names = [f"{_wrapped(label)}\n({wording.people(group.subjects)})" for label, group in found.groups.items()]
        axis.set_yticks(range(len(names)), names)
        axis.set(xlim=(-3, 103), ylim=(len(names) - 0.45, -0.55), xlabel="Recall (%)")
        kind = found.leading[0]
        because = f"\nin {ERROR_NAMES[kind]}" if found.verdict == DISPARITY and kind != "recall" else ""
        _title(axis, f"{name}: {wording.verdict(found.verdict)}{because}")
        axis.grid(axis="x")
        axis.tick_params(axis="y", length=0)
    return figure


def paired_changes(comparisons: Sequence[RunComparison], row_names: Sequence[str]) -> Figure:
    """How overall recall and each attribute's gap change, with 95% intervals."""
    row_names = [_wrapped(name, 22) for name in row_names]
    attributes = list(dict.fromkeys(name for item in comparisons for name in item.attributes))
    figure, axes = _panels(1 + len(attributes), 1.15 + (0.1 + LINE * _lines(row_names)) * len(comparisons))
    for axis, name in zip(axes, [None, *attributes], strict=True):
        for row, item in enumerate(comparisons):
            if name is None or name in item.attributes:
                change = item.recall if name is None else item.attributes[name].gap
                low, high = 100 * np.array(change.interval)
                axis.plot([low, high], [row, row], color=INK, lw=1.2)
                axis.plot(100 * change.change, row, "o", color=INK, ms=5, mfc="white" if low <= 0 <= high else INK)
        axis.axvline(0, color=GREY, lw=0.8)
        _title(axis, f"{name} gap" if name else "overall recall")
        axis.set_xlabel("Change (points)")
        axis.set_yticks(range(len(row_names)), row_names)
        axis.set_ylim(len(row_names) - 0.4, -0.6)
        axis.tick_params(axis="y", length=0)
    return figure


def splits(comparisons: Sequence[RunComparison]) -> Figure:
    names, rows = [_wrapped(item.after) for item in comparisons], range(len(comparisons))
    figure, (axis,) = _panels(1, 1.5 + (0.1 + LINE * _lines(names)) * len(comparisons))
    paper, trial = 100 * np.array([(item.recall.before, item.recall.after) for item in comparisons]).T
    axis.hlines(rows, paper, trial, color=GREY, lw=1.2)
    axis.plot(paper, rows, "o", color=INK, mfc="white", label="paper's split: frames of the same recordings")
    axis.plot(trial, rows, "o", color=INK, label="trial split: a new recording")
    axis.set_yticks(rows, names)
    axis.set(xlim=(0, 102), ylim=(len(rows) - 0.4, -0.6), xlabel="Recall (%)")
    axis.grid(axis="x")
    axis.figure.legend(loc="outside upper center", fontsize=8)
    return figure


def transfer(results: Sequence[RunResult]) -> Figure:
    recipes = list(dict.fromkeys(result.recipe for result in results))
    conditions = list(dict.fromkeys(name for result in results for name in result.transfer))
    names = [name.replace("-", "\n") for name in conditions]
    figure, axes = _panels(len(recipes), 1.3 + 0.42 * len(conditions))
    for axis, recipe in zip(axes, recipes, strict=True):
        matrix = np.full((len(conditions), len(conditions)), np.nan)
        for result in (result for result in results if result.recipe == recipe):
            row = conditions.index(result.condition)
            for column, name in enumerate(conditions):
                if name in result.transfer:
                    matrix[row, column] = value = 100 * result.transfer[name].accuracy
                    axis.text(
                        column, row, f"{value:.1f}", ha="center", va="center", color="white" if value > 55 else INK
                    )
        axis.imshow(matrix, cmap="Greys", vmin=-8, vmax=110, aspect="auto")
        axis.set_xticks(range(len(names)), names, fontsize=7.5)
        axis.set_yticks(range(len(names)), names, fontsize=7.5)
        _title(axis, f"{recipe}: accuracy (%)")
        axis.set(xlabel="Tested on", ylabel="Trained or enrolled on")
        axis.tick_params(length=0)
        axis.spines[:].set_visible(False)
    return figure


def det_curves(attributes: dict[str, VerifiedAttribute], looks: Palette) -> Figure:
    figure, axes = _panels(len(attributes), 3.1 + _legend_height(looks))

    for axis, (name, found) in zip(axes, attributes.items(), strict=True):
        keys = {}
        for label, group in found.groups.items():
            colour, marker = looks[name][label]
            if group.det:
                curve = 100 * np.array([group.det.fmr, group.det.fnmr])
                style = "-" if group.subjects >= MIN_SUBJECTS else ":"
                (line,) = axis.plot(*curve, style, color=colour, lw=1.3)
                keys[line] = f"{_wrapped(label)}: {wording.percent(group.eer)}"
            if group.fmr and group.fnmr is not None:
                axis.plot(100 * group.fmr, 100 * group.fnmr, marker, color=colour, ms=5)
        axis.set_yscale("symlog", linthresh=1, linscale=0.4)  # Linear under 1%, so that a rate of zero shows.
        axis.set(
            xscale="log",
            xlim=(0.005, 100),
            ylim=(-0.15, 110),
            xlabel="False match rate (%)",
            ylabel="False non-match rate (%)",
        )
        _title(axis, name)
        for scale in (axis.xaxis, axis.yaxis):
            scale.set_major_formatter("{x:g}")
        axis.minorticks_off()
        axis.grid()
        _legend(axis, keys, "Equal error rate (%)")
    return figure


def tsne(features: np.ndarray, labels: dict[str, list[str]], looks: Palette, seed: int) -> Figure:
    from sklearn.manifold import TSNE  # which an audit of tables would wait a second for

    perplexity = min(30, max(1, (len(features) - 1) / 3))
    # A network that has learnt nothing can give every image the same features, which t-SNE cannot scale.
    spread = features + np.random.default_rng(seed).normal(0, 1e-6, features.shape)
    points = TSNE(perplexity=perplexity, max_iter=500, random_state=seed, n_jobs=1).fit_transform(spread)
    figure, axes = _panels(len(labels), 3.1 + _legend_height(looks))
    for axis, (name, groups) in zip(axes, labels.items(), strict=True):
        keys = {}
        for label, (colour, marker) in looks[name].items():
            if len(own := points[np.array(groups) == label]):
                (dots,) = axis.plot(*own.T, marker, ms=2.8, mew=0, alpha=0.8, color=colour, rasterized=True)
                keys[dots] = _wrapped(label)
        _title(axis, name)
        axis.set(xticks=[], yticks=[])
        axis.spines[:].set_visible(True)
        _legend(axis, keys)
    return figure
