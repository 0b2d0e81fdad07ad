"""The dashboard. It reaches data only through the REST API."""
