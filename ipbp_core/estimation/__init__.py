"""Streaming statistics, and the densities and mutual information estimated from them."""
