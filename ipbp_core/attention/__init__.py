"""Pre-softmax attention scores between words. The only package that imports transformers."""
