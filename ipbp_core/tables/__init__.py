"""What a probe stores, as numpy arrays. Nothing here needs torch."""
