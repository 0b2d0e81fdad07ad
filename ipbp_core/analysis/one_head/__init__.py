"""All that a probe knows about one head."""
