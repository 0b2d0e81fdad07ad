"""The Parse page."""
