"""Audit one run: in its own condition, and with the same model, gallery and threshold in each of the others."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from joblib import cpu_count

from faceparity.errors import InputError, suggestion
from faceparity.fairness.audit import audit_identification
from faceparity.fairness.comparison import compare
from faceparity.fairness.evidence import Evidence, Levels, Matches, PersonErrors
from faceparity.fairness.measures.identification import calibration_error, group_scores
from faceparity.fairness.measures.search import search_rates
from faceparity.fairness.predictions import Predictions
from faceparity.fairness.verdicts import Rule
from faceparity.matching.blocks import Compute
from faceparity.matching.crossed import match_all
from faceparity.matching.galleries import Gallery
from faceparity.matching.vectors import Faces, Metric
from faceparity.results.audits import GroupScores, IdentificationAudit
from faceparity.results.studies import RunResult, Serving, Transfer, UntestedSubjects
from faceparity.study.cluster import spread
from faceparity.study.folder import Study
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tables.labels import exact_ages, with_unknown
from faceparity.terms import NO_FACE

IMAGE_COLUMNS = ("pose",)
MOST_POSES = 100


@dataclass(frozen=True)
class Evaluation:
    study: Study
    run: str
    groups: pd.DataFrame  # of everybody in the study, whether or not this run tests them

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
    def rule(self) -> Rule:
        params, known = self.study.params, [*self.groups, *IMAGE_COLUMNS]
        for name in params.evaluate.adjust or ():
            if name not in known:
                raise InputError(f"params.yaml: evaluate.adjust cannot hold '{name}'. {suggestion(name, known)}")
        adjust = known if params.evaluate.adjust is None else params.evaluate.adjust
        return Rule(params.evaluate.tolerance, params.seed, adjust)

    def result(self) -> RunResult:
        record, predictions = self.outputs.record, self.outputs.predictions
        own = self._predictions(self.own).evidence({})
        audit = self._audit(own, self.own, record.recipe.get("threshold"))
        threshold = audit.verification.threshold if audit.verification else None
        transfer = {}
        for condition in predictions["condition"].unique():
            other = audit
            if condition != self.own:
                other = self._audit(self._predictions(condition).evidence({}), condition, threshold)
            change = None if other is audit else compare(audit.subjects, other.subjects, self.groups, self.rule.seed)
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
            exact_ages=self._by_exact_age(own.scores),
            untested_subjects=self._untested(audit),
        )

    def _audit(self, predicted: Evidence, condition: str, threshold: float | None) -> IdentificationAudit:
        embedded, fpir = self.outputs.embedded, self.study.params.evaluate.fpir
        rows = embedded.rows
        references = self._faces((rows["condition"] == self.own) & rows["enrols"])
        probes = self._faces((rows["condition"] == condition) & ~rows["enrols"])
        matches = None
        if condition == self.own and not embedded.by_trial:
            matches = self._match(self._faces(rows["condition"] == condition), None, threshold)
        elif len(probes):
            matches = self._match(probes, references, threshold)

        evidence = replace(predicted, matches=matches, acquisition=self._acquisition(condition))
        audit = audit_identification([evidence], evidence.seeds, self.groups, self.rule)
        search = None
        if audit.verification:
            identities = "enrolled, not trained on" if self.is_pretrained else "seen in training"
            described = {"pairs": self._describe_pairs(condition), "identities": identities}
            audit = audit.model_copy(update={"verification": audit.verification.model_copy(update=described)})
        if self.is_pretrained:
            gallery = Gallery(references, self.metric)
            search = search_rates(gallery.search(probes, fpir), self.groups, len(gallery.people), fpir)
        return audit.model_copy(update={"identification": search})

    def _match(self, probes: Faces, references: Faces | None, threshold: float | None) -> Matches:
        params = self.study.params
        cluster = partial(spread, cluster=params.compute.cluster) if params.compute.cluster else None
        compute = Compute(cpu_count(), params.compute.device, cluster)
        return match_all(probes, references, len(self.groups), self.metric, params.evaluate.fmr, threshold, compute)

    def _describe_pairs(self, condition: str) -> str:
        split, by_trial = self.outputs.record.recipe.get("split"), self.outputs.embedded.by_trial
        image = "test image" if split == "paper" else "image"
        if condition == self.own and not by_trial:
            return f"every two {image}s"
        if not by_trial:
            return f"one {image} of each subject against every other {image}"
        trained = ", which includes the training images," if split == "trial" else ""
        return f"every {image} of the subjects' first trial{trained} against every {image} of their later trials"

    def _numbers(self, subjects: pd.Series) -> np.ndarray:
        return self.groups.index.get_indexer(subjects)

    def _levels(self, images: pd.DataFrame) -> Levels:
        columns = {name: pd.factorize(images[name])[0] for name in IMAGE_COLUMNS if name in self.rule.adjust}
        return {name: levels for name, levels in columns.items() if 0 < levels.max(initial=0) < MOST_POSES}

    def _faces(self, wanted: pd.Series) -> Faces:
        rows = self.outputs.embedded.rows[wanted]
        return Faces(self.outputs.embedded.vectors[wanted], self._numbers(rows["subject"]), dict(self._levels(rows)))

    def _predictions(self, condition: str) -> Predictions:
        rows = self.outputs.predictions[self.outputs.predictions["condition"] == condition]
        truth, predicted = self._numbers(rows["subject"]), self._numbers(rows["predicted"])
        return Predictions(truth, predicted, rows["seed"].to_numpy(), len(self.groups), self._levels(rows))

    def _acquisition(self, condition: str) -> PersonErrors | None:
        """A damaged file or a copy is no fault of the detector's, and ready-made crops need no detector."""
        images = self.study.images
        attempts = images[(images["condition"] == condition) & images["lost"].isin(["", NO_FACE])]
        failed = (attempts["lost"] == NO_FACE).to_numpy()
        if not (self.study.params.prepare.crop or failed.any()):
            return None
        return PersonErrors.count(self._numbers(attempts["subject"]), failed, len(self.groups), self._levels(attempts))

    def _serving(self) -> Serving:
        own = self.outputs.predictions[self.outputs.predictions["condition"] == self.own]
        correct = own["subject"] == own["predicted"]
        return Serving(
            calibration_error=calibration_error(own["confidence"].to_numpy(), correct.to_numpy()),
            refused=1 - own["enrolled"].mean(),
            accepted_and_right=(own["enrolled"] & correct).mean(),
        )

    def _by_exact_age(self, scores: pd.DataFrame) -> dict[str, GroupScores]:
        """The rows of the paper's Table 2 that list each age."""
        ages = exact_ages(self.study.labels, list(self.groups.index)) if "age" in self.groups else None
        return {} if ages is None else group_scores(scores, ages)

    def _untested(self, audit: IdentificationAudit) -> UntestedSubjects:
        untested = self.groups.drop(audit.subjects.id)
        by_group = {name: with_unknown(column).value_counts(sort=False).to_dict() for name, column in untested.items()}
        return UntestedSubjects(id=list(untested.index), by_group=by_group)
