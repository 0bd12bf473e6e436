"""The stages that `dvc repro` calls, a file each."""
