"""Results as drawings and tables, in which a user's text stays text."""
