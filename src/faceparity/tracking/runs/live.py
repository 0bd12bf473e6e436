"""Show a long training's curve in MLflow while it runs."""

import sys
import time
from pathlib import Path
from types import TracebackType

from faceparity.tracking.runs.keys import RunKey

# A shorter training is over before anyone looks, and `publish` logs its curve without the cost of loading MLflow here.
SECONDS_BEFORE_LIVE = 20


class LiveCurve:
    def __init__(self, home: Path, experiment: str, key: RunKey) -> None:
        self.home, self.experiment, self.key = home, experiment, key
        self.started, self.epochs, self.working = time.monotonic(), 0, True

    def update(self, history: list[list[float]]) -> None:
        if len(history) > self.epochs and time.monotonic() - self.started > SECONDS_BEFORE_LIVE:
            self.epochs = len(history)
            self._log(history, "RUNNING")

    def __enter__(self) -> "LiveCurve":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.epochs:
            self._log([], "KILLED" if kind is KeyboardInterrupt else "FAILED" if kind else "FINISHED")

    def _log(self, history: list[list[float]], status: str) -> None:
        if not self.working:
            return
        from faceparity.tracking.runs.publishing import run_at
        from faceparity.tracking.store import open_store

        try:
            with open_store(self.home, self.experiment) as store:
                run_id = run_at(store, self.key).info.run_id
                store.log_curve(run_id, history)
                if status == "RUNNING":
                    store.client.update_run(run_id, status)
                else:
                    store.client.set_terminated(run_id, status)
        except Exception:  # Whatever is wrong with the store, it must not cost a training.
            self.working = False
            print("MLflow cannot be reached. Training goes on, and `publish` logs it later.", file=sys.stderr)
