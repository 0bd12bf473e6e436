"""The ways in which datasets lie on disk."""
