"""Teacher forcing of continuous-time nets."""
