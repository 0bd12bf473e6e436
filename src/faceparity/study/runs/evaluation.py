"""Audit one run: in its own condition, and with the same model, gallery and threshold in each of the others."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import cpu_count

from faceparity.errors import listing
from faceparity.fairness.audit import audit_identification
from faceparity.fairness.comparison import compare
from faceparity.fairness.evidence import Evidence, Matches, PersonErrors
from faceparity.fairness.measures.identification import calibration_error, group_scores
from faceparity.fairness.measures.search import search_rates
from faceparity.fairness.measures.serving import decisions, decisions_by_group
from faceparity.fairness.predictions import Predictions
from faceparity.fairness.rivals import Tried
from faceparity.fairness.verdicts import Rule
from faceparity.matching.blocks import Compute
from faceparity.matching.crossed import match_all
from faceparity.matching.galleries import Gallery
from faceparity.matching.vectors import Faces, Metric
from faceparity.results.audits import GroupScores, IdentificationAudit
from faceparity.results.studies import RunResult, Serving, Transfer, UntestedSubjects
from faceparity.study.cluster import spread
from faceparity.study.folder import Study
from faceparity.study.runs.columns import ImageColumns
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tables.labels import exact_ages, with_unknown
from faceparity.tables.subjects import in_order
from faceparity.terms import NO_FACE


class Probed(NamedTuple):
    """The evidence from one condition's images."""

    whole: Evidence
    slices: list[Evidence]  # by `evaluate.by`, or else just the whole


@dataclass(frozen=True)
class Evaluation:
    study: Study
    run: str
    groups: pd.DataFrame  # of everybody in the study, whether or not this run tests them
    columns: ImageColumns

    @cached_property
    def outputs(self) -> RunOutputs:
        return RunOutputs(self.study.run_folder(self.run))

    @property
    def own(self) -> str:
        return self.study.params.runs[self.run][1]

    @property
    def is_pretrained(self) -> bool:
        return "split" not in self.outputs.record.recipe

    @property
    def metric(self) -> Metric:
        return Metric(self.outputs.record.recipe.get("compare", "cosine"))

    @cached_property
    def probed(self) -> Probed:
        """In the run's own condition."""
        return self._probe(self.own, self.outputs.record.recipe.get("threshold"))

    @property
    def tried(self) -> Tried:
        return Tried.of(self.probed.slices, self.groups)

    def result(self) -> RunResult:
        record, audit = self.outputs.record, self._audit(self.probed, self.own)
        threshold = audit.verification.threshold if audit.verification else None
        transfer = {}
        for condition in self.outputs.predictions["condition"].unique():
            other, change = audit.model_copy(update={"errors_by_column": []}), None
            if condition != self.own:
                other = self._audit(self._probe(condition, threshold), condition)
                change = compare(audit.subjects, other.subjects, self.groups, self.study.params.seed)
            transfer[condition] = Transfer(**dict(other), accuracy=other.overall.accuracy, change=change)

        overall = audit.overall.model_copy(update={"training_images": self.outputs.training().images})
        modality, mask = self.own.split("-")
        return RunResult(
            **dict(audit.model_copy(update={"overall": overall})),
            run=self.run,
            recipe=self.study.params.runs[self.run][0],
            modality=modality,
            mask=mask,
            rendered=self.study.dataset()["rendered"],
            params=record.recipe,
            seeds=record.seeds,
            transfer=transfer,
            serving=self._serving(),
            exact_ages=self._by_exact_age(self.probed.whole.scores),
            untested_subjects=self._untested(audit),
            enrolled_trials=self._enrolled_trials,
        )

    def paired_rows(self, condition: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The embedded images that probe, and the references. Without those, the probes are paired among themselves."""
        rows = self.outputs.embedded.rows
        if condition == self.own and not (self.outputs.embedded.by_trial or self.columns.sorted.slicing):
            return rows[rows["condition"] == condition], None
        return self._probes(condition), self.references

    @property
    def references(self) -> pd.DataFrame:
        rows = self.outputs.embedded.rows
        return rows[(rows["condition"] == self.own) & rows["enrols"]]

    def _probes(self, condition: str) -> pd.DataFrame:
        rows = self.outputs.embedded.rows
        return rows[(rows["condition"] == condition) & ~rows["enrols"]]

    def _probe(self, condition: str, threshold: float | None) -> Probed:
        """All slices share the gallery and the threshold of the whole."""
        whole = self._evidence(condition, {}, threshold)
        if not self.columns.sorted.slicing:
            return Probed(whole, [whole])
        threshold = whole.matches.threshold.value if whole.matches else None
        slices = [self._evidence(condition, values, threshold) for values in self._slices(condition)]
        return Probed(whole, slices if len(slices) > 1 else [whole])

    def _slices(self, condition: str) -> list[dict[str, str]]:
        predictions = self.outputs.predictions
        return self.columns.slices(predictions[predictions["condition"] == condition])

    def _in_slice(self, images: pd.DataFrame, condition: str, values: dict[str, str]) -> pd.DataFrame:
        """An image whose values no test image has, as one that only enrols, counts in every slice and not in none."""
        if not values:
            return images
        elsewhere = [self.columns.within(images, other) for other in self._slices(condition) if other != values]
        return images[~np.any([np.zeros(len(images), dtype=bool), *elsewhere], axis=0)]

    def _evidence(self, condition: str, values: dict[str, str], threshold: float | None) -> Evidence:
        def in_slice(images: pd.DataFrame) -> pd.DataFrame:
            return self._in_slice(images, condition, values)

        predictions, images = self.outputs.predictions, self.study.images
        evidence = self._predictions(in_slice(predictions[predictions["condition"] == condition])).evidence(values)
        evidence = replace(evidence, acquisition=self._acquisition(in_slice(images[images["condition"] == condition])))

        probes, references = self.paired_rows(condition)
        if len(probes := in_slice(probes)):
            across = None if references is None else self._faces(references)
            evidence = replace(evidence, matches=self._match(self._faces(probes), across, threshold))
        if self.is_pretrained:
            gallery, fpir = Gallery(self._faces(self.references), self.metric), self.study.params.evaluate.fpir
            searches = gallery.search(self._faces(in_slice(self._probes(condition))), fpir)
            evidence = replace(evidence, search=search_rates(searches, self.groups, len(gallery.people), fpir))
        if condition == self.own and self.outputs.strangers is not None:
            refusals, named = self._refusals(in_slice(self.served)), self._named(in_slice(self.outputs.strangers))
            evidence = replace(evidence, refusals=refusals, strangers_named=named)
        return evidence

    def _audit(self, probed: Probed, condition: str) -> IdentificationAudit:
        params, columns = self.study.params, self.columns.sorted
        tolerance, explains = params.evaluate.tolerance, condition == self.own
        rule = Rule(tolerance, params.seed, columns.adjust, columns.values, params.evaluate.fmr, explains)
        audit = audit_identification(probed.slices, probed.whole, self.groups, rule)
        if audit.verification is None:
            return audit
        identities = "enrolled, not trained on" if self.is_pretrained else "seen in training"
        described = {"pairs": self._describe_pairs(condition), "identities": identities}
        return audit.model_copy(update={"verification": audit.verification.model_copy(update=described)})

    def _match(self, probes: Faces, references: Faces | None, threshold: float | None) -> Matches:
        params = self.study.params
        cluster = partial(spread, cluster=params.compute.cluster) if params.compute.cluster else None
        compute = Compute(cpu_count(), params.compute.device, cluster)
        return match_all(probes, references, len(self.groups), self.metric, params.evaluate.fmr, threshold, compute)

    def _describe_pairs(self, condition: str) -> str:
        split, by_trial = self.outputs.record.recipe.get("split"), self.outputs.embedded.by_trial
        image = "test image" if split == "paper" else "image"
        if self.paired_rows(condition)[1] is None:
            return f"every two {image}s"
        if not by_trial:
            return f"one {image} of each subject against every other {image}"
        trained = ", which includes the training images," if split == "trial" else ""
        trials = self._enrolled_trials
        enrolled = f"trial {trials[0]}" if len(trials) == 1 else f"each subject's enrolled trial ({listing(trials, 4)})"
        return f"every {image} of {enrolled}{trained} against every {image} of the other trials"

    @property
    def _enrolled_trials(self) -> list[str]:
        trials = self.references["trial"]
        return in_order(trials[trials != ""]) if self.outputs.embedded.by_trial else []

    def _numbers(self, subjects: pd.Series) -> np.ndarray:
        return self.groups.index.get_indexer(subjects)

    def _faces(self, rows: pd.DataFrame) -> Faces:
        vectors = self.outputs.embedded.vectors[rows.index]
        return Faces(vectors, self._numbers(rows["subject"]), dict(self.columns.levels(rows)))

    def _predictions(self, rows: pd.DataFrame) -> Predictions:
        truth, predicted = self._numbers(rows["subject"]), self._numbers(rows["predicted"])
        return Predictions(truth, predicted, rows["seed"].to_numpy(), len(self.groups), self.columns.levels(rows))

    def _count(self, images: pd.DataFrame, wrong: pd.Series) -> PersonErrors:
        people, levels = self._numbers(images["subject"]), self.columns.levels(images)
        return PersonErrors.count(people, wrong.to_numpy(dtype=bool), len(self.groups), levels)

    def _acquisition(self, images: pd.DataFrame) -> PersonErrors | None:
        """A damaged file or a copy is no fault of the detector's, and ready-made crops need no detector."""
        attempts = images[images["lost"].isin(["", NO_FACE])]
        failed = attempts["lost"] == NO_FACE
        return self._count(attempts, failed) if self.study.params.prepare.crop or failed.any() else None

    @cached_property
    def served(self) -> pd.DataFrame:
        """The answers of the seed that is served, in its own condition."""
        rows = self.outputs.predictions
        return rows[(rows["condition"] == self.own) & (rows["seed"] == self.outputs.record.seeds[0])]

    def _refusals(self, answers: pd.DataFrame) -> PersonErrors:
        return self._count(answers, ~answers["enrolled"])

    def _named(self, strangers: pd.DataFrame) -> PersonErrors:
        return self._count(strangers, strangers["named"])

    def _serving(self) -> Serving:
        served, refusals = self.served, self._refusals(self.served)
        named = None if self.outputs.strangers is None else self._named(self.outputs.strangers)
        correct = served["subject"] == served["predicted"]
        return Serving(
            **dict(decisions(refusals, named, np.arange(len(self.groups)))),
            calibration_error=calibration_error(served["confidence"].to_numpy(), correct.to_numpy()),
            accepted_and_right=(served["enrolled"] & correct).mean(),
            attributes={name: decisions_by_group(refusals, named, column) for name, column in self.groups.items()},
        )

    def _by_exact_age(self, scores: pd.DataFrame) -> dict[str, GroupScores]:
        """The rows of the paper's Table 2 that list each age."""
        ages = exact_ages(self.study.labels, list(self.groups.index)) if "age" in self.groups else None
        return {} if ages is None else group_scores(scores, ages)

    def _untested(self, audit: IdentificationAudit) -> UntestedSubjects:
        untested = self.groups.drop(audit.subjects.id)
        by_group = {name: with_unknown(column).value_counts(sort=False).to_dict() for name, column in untested.items()}
        return UntestedSubjects(id=list(untested.index), by_group=by_group)
