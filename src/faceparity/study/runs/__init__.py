"""Make one run of a recipe in a condition, and read it back."""
