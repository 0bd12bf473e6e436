"""What auditing one table gives."""

from typing import NamedTuple

from faceparity.fairness.rivals import Tried
from faceparity.results.audits import AuditResult


class Audited(NamedTuple):
    result: AuditResult
    tried: Tried  # the counts behind it, by which it is compared with another recognizer

    def with_notes(self, notes: list[str]) -> "Audited":
        return self._replace(result=self.result.model_copy(update={"notes": notes}))
