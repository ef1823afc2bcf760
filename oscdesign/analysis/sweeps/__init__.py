"""How the attractors change with the parameters."""
