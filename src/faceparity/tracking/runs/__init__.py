"""Runs: of trainings, of audits and of `mlflow run`."""
