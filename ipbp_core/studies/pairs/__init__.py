"""Minimal pairs: what a model loses as heads are switched off in one order or another."""
