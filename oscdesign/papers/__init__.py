"""The two source papers' experiments, run again and set beside the published results."""
