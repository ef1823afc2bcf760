"""Tables and matrices in, runs out, and model files both ways."""
