"""Running a model: its attention scores between words, and its predictions."""
