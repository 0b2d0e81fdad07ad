"""The REST API. Its routes are public; these modules are not."""
