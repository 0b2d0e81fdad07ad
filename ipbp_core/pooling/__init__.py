"""Attention scores to arc scores."""
