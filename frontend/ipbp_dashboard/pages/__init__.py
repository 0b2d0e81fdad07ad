"""Each page is a folder. Its `page.py` lays it out from an address, and its `figures.py` draws its charts."""
