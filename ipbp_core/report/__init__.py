"""A probe as one HTML file, which opens with no server and no network."""
