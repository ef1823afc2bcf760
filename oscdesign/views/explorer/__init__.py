"""The live phase plane."""
