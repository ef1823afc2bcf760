"""The stepper as C99 source."""
