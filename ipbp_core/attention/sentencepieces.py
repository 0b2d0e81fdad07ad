"""A fast tokenizer for the families, such as Marian, whose SentencePiece model transformers runs only in Python.

Aligning words needs each piece's offsets, and only a fast tokenizer gives them.
"""

from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import import_protobuf

from ipbp_core.errors import ModelError

_CHECK_TEXT = "The ﬁrst ferry didn't cross the unfathomable river , 12 times at São Tomé ."
_ROLES = ("bos_token", "eos_token", "cls_token", "sep_token", "pad_token", "unk_token", "mask_token")


def fast_tokenizer(name: str, tokenizer: Any) -> Any:
    """The tokenizer itself if it is fast. A converted one must give the same pieces as the original."""
    if hasattr(tokenizer, "backend_tokenizer"):
        return tokenizer
    if processor := getattr(tokenizer, "spm_source", None) or getattr(tokenizer, "sp_model", None):
        converted = _convert(tokenizer, import_protobuf().ModelProto.FromString(processor.serialized_model_proto()))
        if converted(_CHECK_TEXT)["input_ids"] == tokenizer(_CHECK_TEXT)["input_ids"]:
            return converted
    raise ModelError(
        f"{name} has only a {type(tokenizer).__name__}, which does not say where in a text its pieces are. Aligning "
        "words needs that, so give it a fast tokenizer, in a tokenizer.json."
    )


def _convert(tokenizer: Any, model: Any) -> Any:
    backend = Tokenizer(models.Unigram(_scored_pieces(tokenizer, model), unk_id=tokenizer.unk_token_id))
    if rules := model.normalizer_spec.precompiled_charsmap:
        backend.normalizer = normalizers.Precompiled(rules)
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    backend.decoder = decoders.Metaspace()
    framed = tokenizer.build_inputs_with_special_tokens([None])
    backend.post_processor = processors.TemplateProcessing(
        single=["$A" if piece is None else f"added{piece}" for piece in framed],
        special_tokens=[
            {"id": f"added{piece}", "ids": [piece], "tokens": tokenizer.convert_ids_to_tokens([piece])}
            for piece in set(framed) - {None}
        ],
    )
    roles = {role: token for role, token in tokenizer.special_tokens_map.items() if role in _ROLES}
    return PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=tokenizer.model_max_length, **roles)


def _scored_pieces(tokenizer: Any, model: Any) -> list[tuple[str, float]]:
    """In the order of the model's embeddings. Marian's hold the pieces of the target language too."""
    scores = {each.piece: each.score for each in model.pieces if each.type in (each.NORMAL, each.USER_DEFINED)}
    lowest = min(scores.values())
    special = set(tokenizer.all_special_tokens)

    def scored(piece: str) -> tuple[str, float]:
        if piece in scores or piece in special or len(piece) == 1:
            return piece, scores.get(piece, lowest)
        return f" {piece}", lowest  # no text is ever given a piece that holds a plain space

    pieces = {number: piece for piece, number in tokenizer.get_vocab().items()}
    return [scored(pieces.get(number, f"<unused {number}>")) for number in range(max(pieces) + 1)]
