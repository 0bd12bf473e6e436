"""Erase people who withdraw from a study."""
