"""A model's tokenizer: finding it, and reading it as a fast one, which says where in a text its pieces are."""

import logging
from contextlib import suppress
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer, PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import import_protobuf
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from ipbp_core.errors import ModelError
from ipbp_core.models.files import CONFIG, Place, UnreachableError, in_folder, locate
from ipbp_core.models.network import exclusively, refuse_own_code
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "tekken.json", ".model", ".spm", ".tiktoken")
_CHECK_TEXT = "The ﬁrst ferry didn't cross the unfathomable river , 12 times at São Tomé ."
_ROLES = ("bos_token", "eos_token", "cls_token", "sep_token", "pad_token", "unk_token", "mask_token")


def find_tokenizer(given: str | None, model: Place, base: Place, settings: Settings) -> Place:
    """The one that is given, or else the model's own, its parent folder's, or that of an adapter's base."""
    if given is not None:
        place = locate(given, None, _has_tokenizer)
        if not _has_tokenizer(place):
            raise ModelError(f"{place.name} was given as the tokenizer, but it has no tokenizer files.")
        return place
    if base is model:
        model = _completed(model)
    else:
        with suppress(UnreachableError):  # peft caches an adapter without its tokenizer
            model = _completed(model)
    if _has_tokenizer(model):
        return model
    if model.commit is None and _has_tokenizer(parent := in_folder(model.folder.parent)):
        settings.require_loadable(parent.name)
        logger.warning("%s has no tokenizer, so the one in its parent folder, %s, is taken.", model.name, parent.name)
        return parent
    if _has_tokenizer(base := _completed(base)):
        return base
    raise ModelError(
        f"{model.name} has no tokenizer files. Name the model or the folder that has its tokenizer, with --tokenizer "
        "or as `tokenizer`."
    )


def read_tokenizer(place: Place, model_config: Any, *, as_built_in: bool) -> Any:
    """Where there is no configuration to tell the tokenizer's class, the model's does."""
    name = place.name
    with place.explained():
        place.refuse_pointers(each for each in sorted(place.files) if each.endswith(_VOCABULARIES))
        if not as_built_in:
            refuse_own_code(name, "tokenizer", get_tokenizer_config(place.folder).get("auto_map"))
        config = None if CONFIG in place.files else model_config
        with exclusively():
            tokenizer = AutoTokenizer.from_pretrained(place.folder, config=config, trust_remote_code=False)
        tokenizer = fast_tokenizer(name, tokenizer)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelError(f"{name} has no tokenizer files. Save its tokenizer beside it with save_pretrained.")
    return tokenizer


def _has_tokenizer(place: Place) -> bool:
    return any(each.endswith((*_VOCABULARIES, "tokenizer_config.json")) for each in place.files)


def _completed(place: Place) -> Place:
    return place if _has_tokenizer(place) else place.in_full()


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
