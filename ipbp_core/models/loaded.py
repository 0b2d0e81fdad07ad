"""A loaded model: the network and the tokenizer that a source names. No code of a model's own is ever run.

transformers is only ever given a folder. Given the name of a model with no safetensors weights, it would ask an outside
service to convert them, which opens a pull request on the model's repository.
"""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any

from transformers import PreTrainedModel

from ipbp_core.errors import ModelError, counted, quoted
from ipbp_core.model_record import AdapterRecord, ModelPlace
from ipbp_core.models.files import (
    ADAPTER_CONFIG,
    Place,
    fetch_adapter_weights,
    fetch_weights,
    full_name,
    locate_model,
    without_adapter,
)
from ipbp_core.models.in_memory import build_from_copy
from ipbp_core.models.network import (
    NEXT_WORD_BUILDERS,
    ask_to_dequantise,
    build_trained,
    build_untrained,
    choose_builder,
    read_config,
    refuse_own_code,
)
from ipbp_core.models.source import IN_MEMORY, ModelCopy, ModelSource, text_config
from ipbp_core.models.tokenizer import find_tokenizer, read_tokenizer
from ipbp_core.settings import Settings

if TYPE_CHECKING:
    from ipbp_core.models.adapter import AdapterSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedModel:
    source: ModelSource
    """With full names or paths, and the very commits that were loaded, so that it loads the same again."""
    network: Any
    """Frozen, and in the mode for evaluation. Of an encoder-decoder, it is the encoder."""
    tokenizer: Any
    placed: bool
    """Whether a device map has put it on its devices."""
    predicts_next: bool
    """Whether it was built with the head of a causal language model."""
    adapter: AdapterRecord | None = None
    tokenizer_place: ModelPlace | None = None
    """Where the tokenizer was, if not with the model."""
    dequantised: str | None = None
    """The format that its weights were expanded from, if they were quantised."""

    @property
    def rows(self) -> int:
        """How many pieces have an embedding."""
        return len(self.network.get_input_embeddings().weight)

    def special_piece(self, *roles: str) -> int | None:
        """The piece of the first of these roles, such as `pad`, that the tokenizer has and the embeddings have too."""
        pieces = (getattr(self.tokenizer, f"{role}_token_id") for role in roles)
        return next((piece for piece in pieces if piece is not None and piece < self.rows), None)

    @property
    def root_piece(self) -> int | None:
        """The piece that stands for ROOT, which is put before a sentence unless the tokenizer opens it with its own.

        The configuration goes before the tokenizer's EOS, which chat training turns into the end of a turn.
        A probe keeps its token, and one that recorded none was fitted with the tokenizer's alone.
        """
        backend = self.tokenizer.backend_tokenizer
        tokenizers_own = self.special_piece("bos", "cls", "eos", "pad")
        if expected := self.source.expected:
            if expected.root_token is None:
                return tokenizers_own
            if (recorded := backend.token_to_id(expected.root_token)) is not None and recorded < self.rows:
                return int(recorded)
        framed = self.tokenizer("a", return_special_tokens_mask=True)
        opening = framed["input_ids"][:1] if framed["special_tokens_mask"][:1] == [1] else []
        # A configuration can hold its class's default, which in this vocabulary is an ordinary word or none.
        special = [piece for piece, token in backend.get_added_tokens_decoder().items() if token.special]
        config = text_config(self.network.config)
        configured = [getattr(config, role, None) for role in ("bos_token_id", "eos_token_id")]
        pieces = (*opening, self.special_piece("bos", "cls"), *(x for x in configured if x in special), tokenizers_own)
        return next((piece for piece in pieces if piece is not None and piece < self.rows), None)

    def require_embeddings(self) -> None:
        """For every token that a sentence can be given. Typed text never becomes a special token."""
        backend, rows = self.tokenizer.backend_tokenizer, self.rows
        added = backend.get_added_tokens_decoder()
        # Listing a whole vocabulary takes a large part of a second.
        beyond = set(takewhile(backend.id_to_token, count(rows))) | {piece for piece in added if piece >= rows}
        harmless = {piece for piece, token in added.items() if token.special}
        harmless -= {self.tokenizer.unk_token_id, *self.tokenizer("")["input_ids"]}
        if lacking := sorted(beyond - harmless):
            raise ModelError(
                f"{self.source.name} has no embedding for {counted(len(lacking), 'token')} of its tokenizer, such as "
                f"{quoted(backend.id_to_token(lacking[0]))}. Give the model's own tokenizer, or call "
                "resize_token_embeddings after adding tokens."
            )


def load_network(
    source: ModelSource,
    settings: Settings,
    *,
    device_map: str | None = None,
    with_head: bool = False,
    narrow: bool = False,
) -> LoadedModel:
    """The model's encoder or decoder stack or, `with_head`, the whole language model. An adapter is merged into it.

    With `narrow`, large weights may stay in 16 bits until the precision is settled.
    """
    if source.copy:
        return _from_copy(source, source.copy, with_head=with_head)
    if source.name.endswith(IN_MEMORY) and not os.path.isdir(source.name):
        raise ModelError(
            f"This probe was fitted on a {source.name}, which has no name or folder to be loaded from. Give it to "
            "Probe.load as model=, with its tokenizer, or save both with save_pretrained and give that folder as the "
            "model."
        )
    if not source.from_record:
        for name in source.named:
            settings.require_loadable(name)
    source = replace(
        source,
        allow_pickle=source.allow_pickle or settings.allow_pickle,
        as_built_in=source.as_built_in or source.is_fingerprinted,
    )
    place = locate_model(source.name, source.revision, allow_pickle=source.allow_pickle)
    with place.explained():
        return _from_place(source, place, settings, device_map, with_head=with_head, narrow=narrow)


def _from_copy(source: ModelSource, copy: ModelCopy, *, with_head: bool) -> LoadedModel:
    name = full_name(source.name)
    builder = choose_builder(name, copy.network.config, with_head=with_head)
    network = build_from_copy(name, builder, copy.network, source.random_seed)
    return LoadedModel(
        replace(source, name=name), _frozen(network), copy.tokenizer, False, builder in NEXT_WORD_BUILDERS
    )


def _from_place(
    source: ModelSource, place: Place, settings: Settings, device_map: str | None, *, with_head: bool, narrow: bool
) -> LoadedModel:
    """Weights are downloaded last, so that a model which is refused costs no large download."""
    adapting = _adapter_settings(source, place, with_head=with_head)
    base = _locate_base(source, place, adapting, settings) if adapting else place
    with base.explained():
        config = read_config(base.folder)
    if not source.as_built_in:
        refuse_own_code(base.name, "model", getattr(config, "auto_map", None))
    tokenizer_place = find_tokenizer(source.tokenizer, place, base, settings)
    tokenizer = read_tokenizer(tokenizer_place, config, as_built_in=source.as_built_in)
    builder = choose_builder(place.name, config, with_head=with_head)
    adapter = dequantised = None
    if source.random_seed is not None:
        if adapting:  # it may have brought embeddings for more tokens
            text_config(config).vocab_size = max(text_config(config).vocab_size, len(tokenizer))
        network = build_untrained(builder, config, source.random_seed)
    else:
        with base.explained():
            dequantised = ask_to_dequantise(base.name, config, refuse_others=not source.is_fingerprinted)
            named = getattr(config, "transformers_weights", None)
            pickled = fetch_weights(base, named, allow_pickle=source.allow_pickle)
        merge = None
        if adapting:
            read = adapting.with_weights(fetch_adapter_weights(place, allow_pickle=source.allow_pickle))
            adapter = AdapterRecord(base=base.record, method=adapting.method, checksum=read.checksum())
            merge = read.merge_into
        with base.explained(), without_adapter(base) as folder:
            network = build_trained(
                base.name, builder, config, folder, pickled=pickled, adapt=merge, narrow=narrow, device_map=device_map
            )
    borrowed = None if tokenizer_place.record == place.record else tokenizer_place.record
    found = replace(
        source,
        name=place.name,
        revision=place.commit,
        tokenizer=borrowed.in_full if borrowed else None,
        base=base.record.in_full if adapting else None,
    )
    is_causal = builder in NEXT_WORD_BUILDERS
    return LoadedModel(found, _frozen(network), tokenizer, bool(device_map), is_causal, adapter, borrowed, dequantised)


def _frozen(network: Any) -> Any:
    if isinstance(getattr(network, "encoder", None), PreTrainedModel) and hasattr(network, "decoder"):
        network = network.encoder
    return network.eval().requires_grad_(False)


def _adapter_settings(source: ModelSource, place: Place, *, with_head: bool) -> AdapterSettings | None:
    if ADAPTER_CONFIG not in place.files:
        if source.base and not (source.expected and source.expected.adapter):  # that mismatch is told later
            raise ModelError(f"A base was given, but {place.name} is not a PEFT adapter. Leave the base out.")
        return None
    from ipbp_core.models.adapter import AdapterSettings

    adapting = AdapterSettings.read(place)
    if not source.is_fingerprinted:
        adapting.require_base_known()
    if with_head:
        adapting.require_head_kept()
    return adapting


def _locate_base(source: ModelSource, place: Place, adapting: AdapterSettings, settings: Settings) -> Place:
    """The one that is given, or else the model that lies beside the adapter, or else the one that the adapter names."""
    name = source.base
    revision = None
    if name is None:
        if place.has_weights:
            return place
        name = adapting.config.base_model_name_or_path
        if not name or not isinstance(name, str):
            raise ModelError(f"The adapter {place.name} does not name its base. Give it with --base, or as `base`.")
        settings.require_loadable(name)
        revision = None if os.path.isdir(name) else adapting.config.revision
    try:
        base = locate_model(name, revision, allow_pickle=source.allow_pickle)
    except ModelError as error:
        raise type(error)(
            f"{place.name} is a PEFT adapter, and its base cannot be loaded. {error} If the base is elsewhere, give "
            "it with --base, or as `base`."
        ) from error
    if ADAPTER_CONFIG in base.files and not base.has_weights:
        raise ModelError(f"The base of {place.name}, {base.name}, is itself an adapter. Merge that one first.")
    if ADAPTER_CONFIG in base.files and base.name != place.name:
        logger.warning("The base %s holds an adapter of its own, which is not applied.", base.name)
    return base
