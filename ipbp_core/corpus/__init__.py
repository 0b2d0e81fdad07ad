"""Sentences, treebanks and minimal pairs: reading and writing them."""
