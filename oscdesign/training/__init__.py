"""The design methods, and the one `fit` that drives and judges them."""
