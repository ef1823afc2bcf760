"""Where a free run ends: fixed points, cycles and chaos, with their stability."""
