"""Numerical tools that know nothing of oscillators."""
