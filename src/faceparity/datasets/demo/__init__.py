"""Rendered faces of invented people."""
