"""The official UD validator."""

import io

from udtools import Validator


def complaints(path, level):
    """Level 1 is the format. Level 2 adds trees, the enhanced graph, metadata and the universal tags."""
    said = io.StringIO()
    validator = Validator(lang="ud", level=level, output=said)
    validator.validate_files([str(path)])
    return said.getvalue().splitlines()
