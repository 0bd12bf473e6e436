"""The pages of MLflow that a user opens."""
