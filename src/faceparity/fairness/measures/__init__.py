"""The field's measures, which describe a recognizer and decide no verdict."""
