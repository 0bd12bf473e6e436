"""Commands that make a study and fill it with data."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import say

app = typer.Typer()

Size = Annotated[int | None, Option(min=16, max=1024, help="Side of the crops that networks train on. [default: 256]")]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|FILE", help="Audit dlib, sface, an ONNX file or FILE.py:FUNCTION. Repeatable."),
]
Detector = Annotated[
    str | None, Option(metavar="NAME|FILE", help="yunet, dlib or a YuNet file. [default: yunet if the hub serves it]")
]
Only = Annotated[str | None, Option(help="Subjects to take, as in 1-80,103. [default: all; 80 of SpeakingFaces]")]
Frames = Annotated[int | None, Option(min=2, help="Most frames a subject. [default: all; 531 of SpeakingFaces]")]
Attributes = Annotated[list[str] | None, Option("--attribute", help="Another label column to audit by. Repeatable.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite the dataset in data/.")]
NEXT = "Next: run `dvc repro`."


class Modality(StrEnum):
    visual = "visual"
    thermal = "thermal"


class Published(StrEnum):
    sftl54 = "sftl54"
    speakingfaces = "speakingfaces"


@app.command(epilog="Example: faceparity init study")
def init(directory: Annotated[Path, Argument(help="A folder for the study.")]) -> None:
    """Make a new study."""
    from faceparity.study.scaffold import init_study

    init_study(directory)
    say([f"Made a study. Next: cd {shlex.quote(str(directory))}, then `faceparity demo` or `faceparity import`."])


@app.command(epilog="Example: faceparity demo --degrade none")
def demo(
    degrade: Annotated[
        str | None, Option(help="Plant a disparity by spoiling this group's images, or none. [default: ethnicity=B]")
    ] = None,
    thin: Annotated[str | None, Option(help="Keep a quarter of this group's frames.")] = None,
    subjects: Annotated[int, Option(min=2, max=5000, help="People to render.")] = 80,
    frames: Annotated[int, Option(min=1, max=100, help="Frames for each pose and trial.")] = 3,
    run: Annotated[bool, Option(help="Run the pipeline afterwards.")] = True,
    replace: Replace = False,
) -> None:
    """Render demo faces and run the whole study on them."""
    from faceparity.datasets.demo.subjects import DemoOptions
    from faceparity.study.folder import Study
    from faceparity.study.ingest.replacing import fill_with_demo
    from faceparity.study.stages.train import train_all
    from faceparity.study.tools import dvc

    study = Study.here()
    options = DemoOptions.asked_for(subjects, frames, degrade, thin)
    if fill_with_demo(study, options, replace):
        say([f"Rendered demo faces of {subjects} invented people into data/."])
    if options.degrade:
        say([f"A disparity is planted: the images of {options.degrade} are spoilt. For none, add --degrade none."])
    if run:
        dvc(study.root, "repro", "prepare")
        say(train_all(Study.here()))
        dvc(study.root, "repro")
    else:
        say([NEXT])


@app.command(
    "import", epilog="Example: faceparity import ~/faces --subjects labels.csv --model arcface.onnx --model dlib"
)
def import_(
    source: Annotated[Path, Argument(help="A dataset's folder or zip, or a manifest.")],
    subjects: Annotated[
        Path | None, Option(help="Labels: CSV, TSV or xlsx, with a row for each subject. Verdicts need them.")
    ] = None,
    models: Models = None,
    detector: Detector = None,
    pattern: Annotated[
        str | None, Option(help="Where a path names what, as in '{trial}_{pose}/{subject}_*.jpg'. [default: guess]")
    ] = None,
    modality: Annotated[Modality | None, Option(help="What the images are. [default: as their paths say]")] = None,
    enrol_trial: Annotated[
        str | None, Option(help="The trial to enrol or train on. [default: each subject's first]")
    ] = None,
    size: Size = None,
    only: Only = None,
    frames: Frames = None,
    crop: Annotated[bool | None, Option(help="Whether the images need cropping. [default: look at them]")] = None,
    attributes: Attributes = None,
    add: Annotated[bool, Option("--add", help="Add these people or images to the dataset in data/.")] = False,
    replace: Replace = False,
) -> None:
    """Bring a dataset into data/, and track it with DVC."""
    from faceparity.study.folder import Study
    from faceparity.study.ingest.importing import ImportOptions, import_dataset

    source, labels = source.absolute(), subjects and subjects.absolute()
    options = ImportOptions(
        size=size,
        only=only,
        frames=frames,
        crop=crop,
        attributes=attributes or (),
        replace=replace,
        models=models or (),
        detector=detector,
        caller=Path.cwd(),
        pattern=pattern,
        modality=modality and modality.value,
        enrol_trial=enrol_trial,
        add=add,
    )
    say([*import_dataset(Study.here(), source, labels, options), NEXT])


@app.command(epilog="Example: faceparity fetch speakingfaces --only 1-20 --frames 90")
def fetch(
    dataset: Published,
    subjects: Annotated[Path | None, Option(help="Labels to use in place of the published ones.")] = None,
    models: Models = None,
    detector: Detector = None,
    size: Size = None,
    only: Only = None,
    frames: Frames = None,
    attributes: Attributes = None,
    replace: Replace = False,
    yes: Annotated[bool, Option("--yes", help="Download without asking.")] = False,
) -> None:
    """Download SF-TL54 or a SpeakingFaces sample, and import it. A Hugging Face token in HF_TOKEN is used."""
    from faceparity.study.folder import Study
    from faceparity.study.ingest import fetching
    from faceparity.study.ingest.importing import ImportOptions

    def confirm(offer: str) -> None:
        say([offer])
        if not yes:
            typer.confirm("Download it? (--yes skips this question)", default=True, abort=True)

    labels = subjects and subjects.absolute()
    options = ImportOptions(size, only, frames, True, attributes or (), replace, models or (), detector, Path.cwd())
    download = fetching.fetch_sf_tl54 if dataset is Published.sftl54 else fetching.fetch_speaking_faces
    say([*download(Study.here(), labels, options, confirm), NEXT])


@app.command(epilog="Example: faceparity forget 017")
def forget(
    subjects: Annotated[list[str], Argument(help="The IDs of the people who withdraw.")],
    yes: Annotated[bool, Option("--yes", help="Delete without asking.")] = False,
) -> None:
    """Erase people from the study, and from all that was made with them."""
    from faceparity.study.folder import Study
    from faceparity.study.forgetting.forget import forget

    def confirm(plan: list[str]) -> None:
        say(plan)
        if not yes:
            typer.confirm("Delete them? (--yes skips this question)", abort=True)

    say(forget(Study.here(any_format=True), subjects, confirm))


@app.command(epilog="Example: git commit --all --message 'Before the upgrade' && faceparity upgrade")
def upgrade() -> None:
    """Migrate a study from an earlier release, without training again."""
    from faceparity.study.folder import Study
    from faceparity.study.upgrade import upgrade

    say(upgrade(Study.here(any_format=True)))


@app.command(epilog="Example: set compute.cluster to auto in params.yaml, then run faceparity sweep")
def sweep() -> None:
    """Run the study with its trainings spread over a Ray cluster."""
    from faceparity.study.folder import Study
    from faceparity.study.runs import training
    from faceparity.study.tools import dvc

    study = Study.here()
    dvc(study.root, "repro", "prepare")
    say(training.sweep(study))
    dvc(study.root, "repro")
