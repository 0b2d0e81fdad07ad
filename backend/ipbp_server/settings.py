"""The server's own `IPBP_*` settings."""

from pydantic import PositiveInt

from ipbp_core.settings import Settings


class ServerSettings(Settings):
    max_sentences: PositiveInt = 500
    max_request_bytes: PositiveInt = 1_000_000
    max_waiting: PositiveInt = 64
    preload: bool = True
