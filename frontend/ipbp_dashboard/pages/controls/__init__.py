"""The Controls page."""
