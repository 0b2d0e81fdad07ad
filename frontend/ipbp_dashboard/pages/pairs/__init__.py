"""The page of minimal pairs."""
