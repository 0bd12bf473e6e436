"""Bring data into a study."""
