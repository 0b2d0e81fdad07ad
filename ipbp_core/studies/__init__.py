"""The two papers' studies: running them, their results, and those as tables."""
