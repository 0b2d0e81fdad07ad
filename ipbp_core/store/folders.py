"""Moved."""

from ipbp_core.staging import place_folder as place_folder
from ipbp_core.store.files import write_files

write_folder = write_files
