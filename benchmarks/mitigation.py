"""Compare the mitigations on rendered faces where women have a quarter as many images each.

python benchmarks/mitigation.py WORK_FOLDER
"""

import os
import sys
from pathlib import Path

from faceparity.datasets.demo.subjects import DemoOptions
from faceparity.study.folder import Study
from faceparity.study.ingest.replacing import fill_with_demo
from faceparity.study.params import update_yaml
from faceparity.study.scaffold import init_study
from faceparity.study.tools import dvc

PLAIN = {"model": "cnn3", "split": "trial", "train_images": "all", "seeds": 3}
RECIPES = {
    "plain": PLAIN,
    "synthetic": PLAIN | {"balance": "synthetic"},
    "resample": PLAIN | {"balance": "resample"},
    "worst_group": PLAIN | {"balance": "worst_group", "balance_by": "gender"},
}


def main(root):
    init_study(root)
    os.chdir(root)
    update_yaml(root / "params.yaml", {"conditions": ["visual-unmasked"], "recipes": RECIPES})
    fill_with_demo(Study.here(), DemoOptions(thin="gender=female"), replace=False)
    dvc(root, "repro", "report")
    print((root / "reports/tables/mitigation.md").read_text())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
