"""Sentences and trees: reading, splitting and writing them."""
