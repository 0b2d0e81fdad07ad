"""What a probe and its model make of a user's sentences."""
