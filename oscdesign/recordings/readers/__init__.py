"""From a file or an array to channels against time."""
