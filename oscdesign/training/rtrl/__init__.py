"""Discrete-time nets, trained through real-time recurrent learning (RTRL)."""
