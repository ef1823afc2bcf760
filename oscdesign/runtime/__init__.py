"""Running a finished network."""
