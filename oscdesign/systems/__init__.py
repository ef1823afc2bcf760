"""Networks as immutable values, and the interface that they share."""
