"""Which MLflow run a training goes to, and what that run is called."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunKey:
    run: str
    training: str  # a digest of the plan and the crops
    evaluation: str  # and of the settings that only the audit depends on
    dvc_experiment: str | None  # its name, inside `dvc exp run`

    @property
    def variant(self) -> str:
        """The key of an experiment's run, which must not overwrite the baseline's even where they share a training."""
        return f"{self.training}-{self.evaluation}"  # Only a further seed's has a dot.

    @property
    def title(self) -> str:
        # The experiment comes first, as the table cuts long names short.
        return f"[{self.dvc_experiment}] {self.run}" if self.dvc_experiment else self.run
