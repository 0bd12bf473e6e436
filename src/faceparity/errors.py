"""The error that users can fix, and helpers for wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something is wrong with the user's files, params or request. The message says what, and how to fix it."""


def listing(items: Iterable[object], most: int = 10, separator: str = ", ") -> str:
    """Name the first few items and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + rest


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Name the choice that `word` probably misspells, or else all of them."""
    choices = list(choices)
    close = get_close_matches(str(word).lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {listing(choices, 20)}."
