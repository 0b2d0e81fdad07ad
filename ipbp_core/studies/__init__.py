"""Experiments on a model. Each study is a package, and `kinds` lists them."""
