"""One module for each page: its layout for an address, and its callbacks."""
