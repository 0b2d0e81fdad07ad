"""Fitting a probe: the pass over a treebank, on one machine or a cluster."""
