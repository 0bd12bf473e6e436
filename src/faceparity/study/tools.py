"""Run git and DVC for a study."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from faceparity.errors import InputError

# What DVC says about its own bookkeeping, between the lines that our stages print.
DVC_CHATTER = re.compile(
    r"> faceparity |Running stage |Stage '.*' (didn't change|is cached)|'data.dvc' didn't|(Updating|Generating) lock|"
    r"To track the changes|To enable auto staging|\s+(git add|dvc config) |Use `dvc push`|Verifying data sources"
)


def git(root: Path, *arguments: str) -> str:
    """Git's output, or nothing if it fails."""
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def changed_inputs(root: Path, stage: str) -> set[str]:
    """The files and params that DVC sees as changed for a stage since it ran, and its outputs if those are."""
    done = subprocess.run(
        [sys.executable, "-m", "dvc", "status", "--json", stage], cwd=root, capture_output=True, text=True
    )
    if done.returncode:
        raise InputError(f"`dvc status` failed: {done.stderr.strip()}")
    changes = [change for change in json.loads(done.stdout).get(stage, []) if isinstance(change, dict)]
    return {
        name
        for change in changes
        for files in change.values()
        for name, state in files.items()
        if state != "not in cache"
    }


def dvc(root: Path, *arguments: str) -> None:
    # The stages call `faceparity`, which must be found even where the environment is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-m", "dvc", *arguments]
    with subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE, text=True) as process:
        held = ""  # Blank lines wait, and are dropped if it is DVC that speaks next.
        for line in process.stdout or ():
            if line.strip() and not DVC_CHATTER.match(line):
                print(held + line, end="", flush=True)
            held = "" if line.strip() else line
    if process.returncode:
        raise InputError(f"`dvc {' '.join(arguments)}` stopped. Fix the problem above, and run it again.")
