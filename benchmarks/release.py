"""The first release's code, taken from the repository's history, to be measured on the same machine."""

import io
import os
import subprocess
import tarfile
from collections.abc import Iterator
from compileall import compile_dir
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

COMMIT = "555d1cb"


@contextmanager
def released_code() -> Iterator[dict[str, str]]:
    """The variables under which Python runs it in place of the installed code, with the installed dependencies."""
    packages = ("ipbp_core", "ipbp_cli", "backend", "frontend")
    command = ["git", "archive", COMMIT, *packages]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True).stdout
    with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        compile_dir(folder, quiet=1)
        places = (folder, f"{folder}/backend", f"{folder}/frontend")
        yield {"PYTHONPATH": os.pathsep.join(places), "PYTHONSAFEPATH": "1"}
