"""Logged and registered models."""
