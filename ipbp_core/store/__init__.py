"""Probes and treebanks on disk: finding, reading, checking and safely writing them."""
