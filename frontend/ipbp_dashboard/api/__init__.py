"""The dashboard's only way to data: a client of the REST API, and that API's generated types."""
