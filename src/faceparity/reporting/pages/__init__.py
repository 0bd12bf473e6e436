"""The HTML page: its charts, its templates, and the folder that it is written to."""
