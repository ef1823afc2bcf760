"""Pictures and summaries for people."""
