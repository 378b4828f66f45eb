"""Users' files to data frames, and back with nothing changed but the holes."""
