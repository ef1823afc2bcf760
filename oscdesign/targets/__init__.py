"""The rhythms that a network is asked to make."""
