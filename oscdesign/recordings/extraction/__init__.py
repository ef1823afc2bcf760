"""From a raw recording to one cycle. Arrays here have a row for each channel."""
