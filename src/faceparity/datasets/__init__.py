"""A study's images: where they come from, how they are stored, and how they are checked."""
