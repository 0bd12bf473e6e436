"""Users' tables: reading them as they are saved, subject IDs and labels."""
