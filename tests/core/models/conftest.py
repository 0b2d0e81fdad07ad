from tests.core.attention.conftest import always_packed

__all__ = ["always_packed"]
