"""MLflow runs and the served model."""
