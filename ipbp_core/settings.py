"""The `IPBP_*` environment variables. A public function or a command reads them once, and passes them down."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ipbp_core.errors import InputError
from ipbp_core.options import PrecisionName


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="IPBP_", env_ignore_empty=True, frozen=True)

    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=lambda: user_data_path("ipbp"))
    device: str = "auto"
    precision: PrecisionName = "float32"
    device_map: Literal["auto", "balanced", "sequential"] | None = None
    allow_pickle: bool = False
    max_words: PositiveInt = 300
    max_pieces: PositiveInt = 1024
    max_file_bytes: PositiveInt = 500_000_000
    ud_address: str = "https://github.com/UniversalDependencies"
    wordnet: Path = Path("/usr/share/wordnet")
    languagetool: str | None = None
    languagetool_language: str = "auto"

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
