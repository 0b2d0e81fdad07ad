"""The server's own `IPBP_*` settings."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from ipbp_core.settings import Settings


class ServerSettings(Settings):
    max_sentences: PositiveInt = 500
    max_request_bytes: PositiveInt = 1_000_000
    max_waiting: PositiveInt = 64
    max_jobs: PositiveInt = 20
    max_models: PositiveInt = 2
    model_idle_seconds: PositiveFloat = 900
    checkpoint_seconds: NonNegativeFloat = 60
    preload: bool = True
