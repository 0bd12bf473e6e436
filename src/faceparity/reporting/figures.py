"""The report's figures, from results."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from faceparity.reporting import wording
from faceparity.reporting.style import GREY, INK, WIDTH, Palette
from faceparity.results.audits import IdentifiedAttribute, Subjects, VerifiedAttribute
from faceparity.results.studies import RunComparison, RunResult
from faceparity.results.verdicts import DISPARITY, ERROR_NAMES
from faceparity.terms import MIN_SUBJECTS, UNKNOWN

MOST_DOTS = 300
PANELS_ACROSS = 3


def _panels(count: int, height: float, **options: bool) -> tuple[Figure, list[Axes]]:
    across = count if count == PANELS_ACROSS + 1 else min(count, PANELS_ACROSS)
    down = -(-count // across)
    figure = Figure(figsize=(WIDTH * min(1, (across + 0.6) / PANELS_ACROSS), height * down))
    axes = list(figure.subplots(down, across, squeeze=False, **options).ravel())  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _short(label: str) -> str:
    return label if len(label) <= 24 else f"{label[:23]}…"


def recall_by_group(attributes: dict[str, IdentifiedAttribute], subjects: Subjects, looks: Palette) -> Figure:
    """Each group's mean and interval over a dot for each of its subjects."""
    rows = max(len(found.groups) for found in attributes.values())
    figure, axes = _panels(len(attributes), 1.1 + 0.36 * rows)
    rng, recalls = np.random.default_rng(0), 100 * np.array(subjects.recall)
    for axis, (name, found) in zip(axes, attributes.items(), strict=True):
        for row, (label, group) in enumerate(found.groups.items()):
            colour, marker = looks[name][label]
            own = rng.permutation(recalls[np.array(subjects.labels[name]) == label])[:MOST_DOTS]
            axis.plot(own, row + rng.uniform(0.12, 0.36, len(own)), "o", ms=2.8, mew=0, alpha=0.55, color=colour)
            tested = group.subjects >= MIN_SUBJECTS and label != UNKNOWN
            axis.plot(100 * np.array(group.recall_interval), [row - 0.1] * 2, color=colour, lw=2 if tested else 1)
            axis.plot(100 * group.recall, row - 0.1, marker, color=colour, ms=6.5, mfc=colour if tested else "white")
        names = [f"{_short(label)} (n={group.subjects})" for label, group in found.groups.items()]
        axis.set_yticks(range(len(names)), names)
        axis.set(xlim=(-3, 103), ylim=(len(names) - 0.45, -0.55), xlabel="Recall (%)")
        kind = found.leading[0]
        because = f"\nin {ERROR_NAMES[kind]}" if found.verdict == DISPARITY and kind != "recall" else ""
        axis.set_title(f"{name}: {wording.verdict(found.verdict)}{because}")
        axis.grid(axis="x")
        axis.tick_params(axis="y", length=0)
    return figure


def paired_changes(comparisons: Sequence[RunComparison], row_names: Sequence[str]) -> Figure:
    """How overall recall and each attribute's gap change, with 95% intervals."""
    attributes = list(dict.fromkeys(name for item in comparisons for name in item.attributes))
    figure, axes = _panels(1 + len(attributes), 1.15 + 0.26 * len(comparisons), sharey=True)
    for axis, name in zip(axes, [None, *attributes], strict=True):
        for row, item in enumerate(comparisons):
            if name is None or name in item.attributes:
                change = item.recall if name is None else item.attributes[name].gap
                low, high = 100 * np.array(change.interval)
                axis.plot([low, high], [row, row], color=INK, lw=1.2)
                axis.plot(100 * change.change, row, "o", color=INK, ms=5, mfc="white" if low <= 0 <= high else INK)
        axis.axvline(0, color=GREY, lw=0.8)
        axis.set(title=f"{name} gap" if name else "overall recall", xlabel="Change (points)")
        axis.set_yticks(range(len(row_names)), row_names)
        axis.set_ylim(len(row_names) - 0.4, -0.6)
        axis.tick_params(axis="y", length=0)
    return figure


def splits(comparisons: Sequence[RunComparison]) -> Figure:
    figure = Figure(figsize=(WIDTH * 0.8, 1.25 + 0.28 * len(comparisons)))
    axis, rows = figure.subplots(), range(len(comparisons))
    paper, trial = 100 * np.array([(item.recall.before, item.recall.after) for item in comparisons]).T
    axis.hlines(rows, paper, trial, color=GREY, lw=1.2)
    axis.plot(paper, rows, "o", color=INK, mfc="white", label="paper's split: frames of the same recordings")
    axis.plot(trial, rows, "o", color=INK, label="trial split: a new recording")
    axis.set_yticks(rows, [item.after for item in comparisons])
    axis.set(xlim=(0, 102), ylim=(len(rows) - 0.4, -0.6), xlabel="Recall (%)")
    axis.grid(axis="x")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def transfer(results: Sequence[RunResult]) -> Figure:
    recipes = list(dict.fromkeys(result.recipe for result in results))
    conditions = list(dict.fromkeys(name for result in results for name in result.transfer))
    names = [name.replace("-", "\n") for name in conditions]
    figure, axes = _panels(len(recipes), 1.3 + 0.42 * len(conditions), sharey=True)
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
        axis.set(title=f"{recipe}: accuracy (%)", xlabel="Tested on")
        axis.tick_params(length=0)
        axis.spines[:].set_visible(False)
    axes[0].set_ylabel("Trained or enrolled on")
    return figure


def det_curves(attributes: dict[str, VerifiedAttribute], looks: Palette) -> Figure:
    figure, axes = _panels(len(attributes), 3.5, sharey=True)
    for axis, (name, found) in zip(axes, attributes.items(), strict=True):
        for label, group in found.groups.items():
            colour, marker = looks[name][label]
            if group.det:
                curve = 100 * np.array([group.det.fmr, group.det.fnmr])
                style = "-" if group.subjects >= MIN_SUBJECTS else ":"
                axis.plot(*curve, style, color=colour, lw=1.3, label=f"{_short(label)}: {wording.percent(group.eer)}")
            if group.fmr and group.fnmr is not None:
                axis.plot(100 * group.fmr, 100 * group.fnmr, marker, color=colour, ms=5)
        axis.set_yscale("symlog", linthresh=1, linscale=0.4)  # Linear under 1%, so that a rate of zero shows.
        axis.set(xscale="log", xlim=(0.005, 100), ylim=(-0.15, 110), title=name, xlabel="False match rate (%)")
        for scale in (axis.xaxis, axis.yaxis):
            scale.set_major_formatter("{x:g}")
        axis.minorticks_off()
        axis.grid()
        axis.legend(
            title="EER (%)",
            loc="upper center",
            bbox_to_anchor=(0.5, -0.24),
            ncols=2,
            fontsize=7.5,
            title_fontsize=7.5,
            handlelength=1.2,
            columnspacing=0.8,
        )
    axes[0].set_ylabel("False non-match rate (%)")
    return figure


def tsne(features: np.ndarray, labels: dict[str, list[str]], looks: Palette, seed: int) -> Figure:
    perplexity = min(30, max(1, (len(features) - 1) / 3))
    # A network that has learnt nothing can give every image the same features, which t-SNE cannot scale.
    spread = features + np.random.default_rng(seed).normal(0, 1e-6, features.shape)
    points = TSNE(perplexity=perplexity, max_iter=500, random_state=seed, n_jobs=1).fit_transform(spread)
    figure, axes = _panels(len(labels), 3.5)
    for axis, (name, groups) in zip(axes, labels.items(), strict=True):
        for label, (colour, marker) in looks[name].items():
            if len(own := points[np.array(groups) == label]):
                axis.plot(*own.T, marker, ms=2.8, mew=0, alpha=0.8, color=colour, label=_short(label), rasterized=True)
        axis.set(title=name, xticks=[], yticks=[])
        axis.spines[:].set_visible(True)
        axis.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=2,
            fontsize=8,
            markerscale=2,
            handletextpad=0,
            columnspacing=0.6,
        )
    return figure
