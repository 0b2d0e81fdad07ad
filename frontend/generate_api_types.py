"""Write the dashboard's `api/types.py` from the server's OpenAPI document. `make api-types` runs this.

It lies outside the dashboard's package, which must not import the server.
"""

import json
import subprocess
import sys
from pathlib import Path

from ipbp_server.app import create_api
from ipbp_server.settings import ServerSettings

TARGET = Path(__file__).parent / "ipbp_dashboard" / "api" / "types.py"
_HEADER = '"""These are the REST API\'s schemas. `make api-types` generates this file, so do not edit it."""'
_GENERATOR_OPTIONS = (
    "--input-file-type=openapi",
    "--output-model-type=typing.TypedDict",
    "--target-python-version=3.11",
    "--no-use-closed-typed-dict",  # a closed one would need typing_extensions
    "--collapse-root-models",
    "--no-formatters",
    f"--custom-file-header={_HEADER}",
)


def generated_source() -> str:
    document = create_api(ServerSettings(preload=False)).openapi()
    source = _pipe(json.dumps(document), "datamodel_code_generator", *_GENERATOR_OPTIONS)
    source = _pipe(source, "ruff", "check", "--fix-only", "--quiet", f"--stdin-filename={TARGET}")
    return _pipe(source, "ruff", "format", f"--stdin-filename={TARGET}")


def _pipe(text: str, module: str, *arguments: str) -> str:
    command = [sys.executable, "-X", "utf8", "-m", module, *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(generated_source(), encoding="utf-8")
