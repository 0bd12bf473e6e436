"""Recognizers: faces in, vectors out."""
