"""Who withdraws, and which photographs are theirs."""

from collections.abc import Collection, Sequence
from pathlib import Path

from faceparity.errors import InputError, suggestion
from faceparity.files import slug
from faceparity.results.base import Result
from faceparity.study.forgetting.versions import DataVersion
from faceparity.tables.subjects import spellings_by_key, subject_key


class Withdrawal(Result):
    """It is stored while the erasing is under way, as the tables that it was read from may be gone by then."""

    asked: list[str]  # the IDs as the user gave them
    subjects: list[str]  # as every version of the data and the results spell them
    photographs: list[str]  # members of archives
    other_datasets: list[str]  # versions in which the same ID is another person's


def trace(
    asked: Sequence[str], current: DataVersion, earlier: list[DataVersion], logged: Collection[str]
) -> Withdrawal:
    """`logged` has the people whom MLflow's runs name."""
    versions = [current, *earlier]
    known = {*logged, *(name for version in versions for name in version.people)}
    archived = {Path(name).stem for version in versions for name in version.archives}
    subjects = {spelling for name in asked for spelling in _spellings(name, current, known, archived)}

    related = [version for version in versions if version is current or version.continues(current)]
    if not any(version.names_any(subjects) for version in related):  # They were only in a dataset that was replaced.
        related = versions
    others = [version.id for version in earlier if version not in related]

    photographs = {member for version in related for member in version.photographs(subjects)}
    if current.manifest is not None:  # A picture that is now filed under somebody else is that person's.
        photographs -= set(current.manifest["member"][~current.manifest["subject"].isin(subjects)])
    return Withdrawal(
        asked=list(asked), subjects=sorted(subjects), photographs=sorted(photographs), other_datasets=others
    )


def _spellings(name: str, current: DataVersion, known: set[str], archived: set[str]) -> list[str]:
    """An ID may be typed in another case, without its zeros, or as its archive is named."""
    name = next((subject for subject in known if name not in known and slug(subject) == name), name)
    alike = spellings_by_key(known).get(subject_key(name), [])
    # IDs with label rows and images of their own are different people, however alike.
    imaged = set() if current.manifest is None else set(current.manifest["subject"])
    distinct = [subject for subject in alike if subject in imaged and subject in (current.labelled or ())]
    if len(distinct) > 1:
        if name not in distinct:
            raise InputError(f"{name} could be {' or '.join(sorted(distinct))}. Spell it as one of them.")
        return [name]
    if alike or archived & {name, slug(name)}:
        return alike or [name]
    raise InputError(f"The study holds nothing of a subject {name}. {suggestion(name, sorted(current.people))}")
