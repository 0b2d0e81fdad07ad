"""Finding, fetching and loading a model, its tokenizer and its adapter."""
