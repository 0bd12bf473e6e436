"""The `faceparity` command."""

import errno
import sys

import typer

from faceparity.cli import audits, predicting, results, stages, studies, tracking
from faceparity.cli.gates import BAD_INPUT
from faceparity.errors import InputError

app = typer.Typer(
    help="Find out whether a face recognizer works equally well across age, gender and ethnicity.",
    epilog="Example: faceparity init study && cd study && faceparity demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (studies.app, results.app, audits.app, predicting.app, tracking.app, stages.app):
    app.add_typer(commands)


def main() -> None:
    try:
        app()
    except InputError as error:
        _stop(str(error))
    except OSError as error:
        advice = " Free some space and run it again: finished work is kept." if error.errno == errno.ENOSPC else ""
        _stop(f"{error}.{advice}")


def _stop(message: str) -> None:
    typer.secho(f"Error: {message}", fg="red", err=True)
    sys.exit(BAD_INPUT)
