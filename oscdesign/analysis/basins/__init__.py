"""The machinery behind attractor finding and basin scans. Importing its modules imports JAX."""
