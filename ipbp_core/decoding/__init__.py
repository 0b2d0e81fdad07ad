"""Arc scores to trees, and to probabilities over trees."""
