"""What `prepare` makes of a dataset: crops, splits and a count of losses."""
