"""Any layout, as a pattern describes it: `{trial}_{pose}/{subject}_*.jpg`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from faceparity.errors import InputError
from faceparity.tables.reading import column_name, column_names

EXAMPLE = "'{trial}_{pose}/{subject}_*.jpg'"
PART = re.compile(r"(\{[^{}]*\}|\*\*/|\*+|[?#])")
WILDCARDS = {"**/": "(?:[^/]+/)*", "?": "[^/]", "#": r"\d+"}
MOST_WILDCARDS = 8  # in one name; each multiplies the ways in which a name can fail to match
RESERVED = ("path", "digest", "box", "landmarks")


@dataclass(frozen=True)
class Pattern:
    """It is matched against the end of each path, in any letter case. A field takes as little text as it can."""

    text: str
    long_subject: bool = False  # The subject takes as much, so that it can be `Aaron_Eckhart` before `_0001`.

    def rows(self, images: Sequence[str]) -> pd.DataFrame:
        """The path and the fields of each image that matches."""
        fields, expression = self._compiled()
        matches = ((name, expression.search(name)) for name in images)
        rows = [(name, *(cell.strip() for cell in match.groups())) for name, match in matches if match]
        table = pd.DataFrame(rows, columns=["path", *fields], dtype="str")
        return table.assign(subject=table["subject"].str.removesuffix(".zip"))

    def _compiled(self) -> tuple[list[str], re.Pattern[str]]:
        text = self.text.replace("\\", "/").removeprefix("./")
        if max(len(PART.findall(name)) for name in text.split("/")) > MOST_WILDCARDS or text.count("**/") > 2:
            raise InputError(f"--pattern may have {MOST_WILDCARDS} fields and wildcards in a name, and ** twice.")
        fields: list[str] = []
        expression = "".join(self._translated(part, fields) for part in PART.split(text))
        if "subject" not in fields:
            raise InputError(f"--pattern {self.text!r} has no {{subject}}. An example is {EXAMPLE}.")
        # Without an extension of its own it takes any, which then belongs to no field.
        extension = "" if re.search(r"\.(\w{2,4}|\*)$", text) else r"\.\w+"
        return fields, re.compile(f"(?:^|/){expression}{extension}$", re.IGNORECASE)

    def _translated(self, part: str, fields: list[str]) -> str:
        """A part of the pattern as a regular expression. A new field is added to `fields`."""
        if part in WILDCARDS:
            return WILDCARDS[part]
        if set(part) == {"*"}:
            return "[^/]*?"
        if not PART.fullmatch(part):
            if "{" in part or "}" in part:
                raise InputError(f"--pattern {self.text!r} has a brace without its partner. An example is {EXAMPLE}.")
            return re.escape(part)
        (name,) = column_names([part])
        if not column_name(name) or name in RESERVED:
            raise InputError(f"--pattern cannot have the field {part}. Name it, or write * for text to pass over.")
        if name in fields:
            return f"(?P=field{fields.index(name)})"
        fields.append(name)
        greed = "" if self.long_subject and name == "subject" else "?"
        return f"(?P<field{len(fields) - 1}>[^/]+{greed})"
