"""Make a new study."""

import shutil
from pathlib import Path

from faceparity.errors import InputError, listing
from faceparity.study.tools import git
from faceparity.tracking.home import IDENTITY, study_identity

# Copies of the files of the study at the checkout's root. As links they would pass its edits on to new studies.
TEMPLATE = Path(__file__).with_name("template")
FILES = {
    "dvc.yaml": "dvc.yaml",
    "params.yaml": "params.yaml",
    "MLproject": "MLproject",
    "python_env.yaml": "python_env.yaml",
    "gitignore": ".gitignore",
    "dvcignore": ".dvcignore",
    "dvc-config": ".dvc/config",
    "dvc-gitignore": ".dvc/.gitignore",
    "reports-README.md": "reports/README.md",
}


def init_study(root: Path) -> None:
    if not shutil.which("git"):
        raise InputError("A study is a git repository, and git is not installed.")
    if taken := [name for name in (*FILES.values(), ".git", "build") if (root / name).exists()]:
        raise InputError(f"{root} already has {listing(taken, 3)}. Choose a new folder.")
    for template, name in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / template, root / name)
    git(root, "init", "--initial-branch=main")
    study_identity(root)
    git(root, "add", *FILES.values(), IDENTITY)
    # `dvc exp run` needs a commit to start from, also where git knows no user.
    author = [] if git(root, "var", "GIT_COMMITTER_IDENT") else ["-c", "user.name=faceparity", "-c", "user.email="]
    git(root, *author, "commit", "--message=Start a faceparity study")
