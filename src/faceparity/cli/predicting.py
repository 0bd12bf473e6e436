"""The command that asks a model who is in a picture."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import AsJson, say, show_json, show_table
from faceparity.errors import InputError

app = typer.Typer()


@app.command(epilog="Example: faceparity predict cnn3-visual-unmasked face.png")
def predict(
    model: Annotated[str, Argument(help="A run's name, a models:/ URI or a model's folder.")],
    images: list[Path],
    box: Annotated[tuple[float, float, float, float] | None, Option(help="The face: X0 Y0 X1 Y1.")] = None,
    cropped: Annotated[bool, Option("--cropped", help="The images are face crops already.")] = False,
    as_json: AsJson = False,
) -> None:
    """Identify the faces in images."""
    from faceparity.datasets.sources import read_file
    from faceparity.reporting.wording import RENDERED
    from faceparity.serving.identifier import Identifier, Query
    from faceparity.study.runs.models import model_folder

    def query(name: Path, path: Path) -> Query:
        try:
            return Query(str(name), read_file(path), box, cropped)
        except InputError as error:
            raise InputError(f"{name}: {error}.") from None

    paths = [path.absolute() for path in images]
    with model_folder(model) as folder:
        recognizer = Identifier(folder)
    answers = [recognizer.identify([query(name, path)])[0] for name, path in zip(images, paths, strict=True)]
    if as_json:
        show_json({"predictions": answers})
        return
    rows = []
    for name, answer in zip(images, answers, strict=True):
        refusal = "(not enrolled)" if answer["candidates"] else "(no face)"
        confidence = "" if answer["confidence"] is None else f"{answer['confidence']:.3f}"
        faces = "" if answer["faces"] is None else str(answer["faces"])
        rows.append([str(name), answer["subject"] or refusal, confidence, faces])
    show_table(["image", "subject", "confidence", "faces"], rows)
    say([RENDERED] * recognizer.card.rendered)
