"""Direct design: a pacemaker, a cascade of followers and a linear readout."""
