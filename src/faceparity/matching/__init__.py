"""Compare faces: from listed pairs, or from vectors, to counts of errors."""
