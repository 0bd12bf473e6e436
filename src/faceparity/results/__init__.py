"""Typed results. Their field names are the keys of the documented JSON."""
