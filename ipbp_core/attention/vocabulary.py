"""A tokenizer's pieces against the model's embeddings. Tokens are often added to one and not to the other."""

from itertools import count, takewhile
from typing import Any


def special_piece(tokenizer: Any, rows: int, *roles: str) -> int | None:
    """The piece of the first of these roles, such as `pad`, that the tokenizer has and the embeddings have too."""
    pieces = (getattr(tokenizer, f"{role}_token_id") for role in roles)
    return next((piece for piece in pieces if piece is not None and piece < rows), None)


def tokens_without_embedding(tokenizer: Any, rows: int) -> list[str]:
    """Those that a sentence can be given. Typed text never becomes a special token, so most of those do no harm."""
    backend = tokenizer.backend_tokenizer
    added = backend.get_added_tokens_decoder()
    # Listing a whole vocabulary takes a large part of a second.
    beyond = set(takewhile(backend.id_to_token, count(rows))) | {piece for piece in added if piece >= rows}
    harmless = {piece for piece, token in added.items() if token.special}
    harmless -= {tokenizer.unk_token_id, *tokenizer("")["input_ids"]}
    return [backend.id_to_token(piece) for piece in sorted(beyond - harmless)]
