"""A study folder: its params, its paths and one small function for each stage."""
