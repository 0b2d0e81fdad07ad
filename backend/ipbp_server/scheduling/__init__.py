"""Sharing one model among all the requests that wait for it."""
