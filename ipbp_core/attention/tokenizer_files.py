"""Finding a model's tokenizer, which a checkpoint or an adapter often does not hold, and reading it."""

import logging
from contextlib import suppress
from typing import Any

from transformers import AutoTokenizer

from ipbp_core.attention.building import exclusively
from ipbp_core.attention.failures import UnreachableError, refuse_pointers
from ipbp_core.attention.places import CONFIG, Place, in_folder, locate
from ipbp_core.attention.sentencepieces import fast_tokenizer
from ipbp_core.errors import ModelError
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "tekken.json", ".model", ".spm", ".tiktoken")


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


def read_tokenizer(place: Place, model_config: Any) -> Any:
    """Where there is no configuration to tell the tokenizer's class, the model's does."""
    name = place.name
    with place.explained():
        refuse_pointers(name, [place.folder / each for each in sorted(place.files) if each.endswith(_VOCABULARIES)])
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
