"""The study of prefixes, which gives `read` its trees."""
