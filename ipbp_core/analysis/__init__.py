"""What a fitted probe shows: accuracy, head rankings, densities and depth."""
