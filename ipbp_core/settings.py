"""The `IPBP_*` environment variables. A public function or a command reads them once, and passes them down."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ipbp_core.errors import InputError
from ipbp_core.names import PrecisionName


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="IPBP_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=lambda: user_data_path("ipbp"))
    """Where your probes, sweeps, treebanks, texts, pairs and jobs are. By default it is the user's data
    folder, which is `~/.local/share/ipbp` on Linux."""
    device: str = "auto"
    """Where to compute: `cpu`, `cuda` or `mps`. `auto` takes the first of CUDA, MPS and the CPU that works."""
    precision: PrecisionName | None = None
    """`float32`, `bfloat16`, or `auto`, which is bfloat16 if the device is quick at it and the model's scores survive
    it. Unless it is set, fits, jobs and files use `auto`, and a typed text uses `float32`."""
    device_map: Literal["auto", "balanced", "sequential"] | None = None
    """How to spread a model over several devices."""
    allow_pickle: bool = False
    """Whether weights are read from `.bin` files. On a server, nothing else allows them."""
    max_words: PositiveInt = 300
    """The most words in a sentence."""
    max_pieces: PositiveInt = 1024
    """The most pieces in a sentence. The model's own limit applies too."""
    max_file_bytes: PositiveInt = 500_000_000
    """The largest file or upload, once unpacked. A JSON file in a probe's archive may take a twentieth of this."""
    max_cache_bytes: PositiveInt = 4_000_000_000
    """The most that `IPBP_HOME/cache` holds of the scores that questions are answered from. You may delete it."""
    ud_address: str = "https://github.com/UniversalDependencies"
    """Where treebanks of Universal Dependencies are fetched from."""
    wordnet: Path = Path("/usr/share/wordnet")
    """The folder with WordNet's `data.*` files."""
    languagetool: str | None = None
    """The address of a LanguageTool server, for the control-task study."""
    languagetool_language: str = "auto"
    """The language code that LanguageTool is given."""

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            name = f"IPBP_{str(problem['loc'][0]).upper()}"
            remedy = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{name} is {problem['input']!r}. {remedy[:1].upper()}{remedy[1:]}.") from None

    def require_loadable(self, model: str) -> None:
        """Refuse a model, tokenizer or adapter's base that may not be loaded. Only a server has such limits."""

    def too_many_words(self, words: Sequence[str]) -> str | None:
        if len(words) > self.max_words:
            return f"it has {len(words):,} words, and IPBP_MAX_WORDS allows {self.max_words:,}"
        return None
