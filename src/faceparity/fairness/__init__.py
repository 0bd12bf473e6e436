"""The statistics: tables in, results out. The subject is the unit of evidence throughout."""
