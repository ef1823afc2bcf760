"""From a file of measurements to one cycle: `readers`, then `extraction`."""
