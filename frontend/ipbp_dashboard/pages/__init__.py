"""A page is a module, or a folder if it needs several. It lays itself out from an address, and has callbacks."""
