"""The Control tasks page."""
