"""What stands around every page: the table of pages, the header, and the report of a failed callback."""
