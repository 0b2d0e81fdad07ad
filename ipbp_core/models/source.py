"""Which model to load, from a user's arguments or from a probe's record. It needs neither torch nor transformers."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from ipbp_core.errors import InputError, ModelError
from ipbp_core.model_record import ModelRecord

IN_MEMORY = " in memory"
"""It ends the name of a model that was never on disk. Stored probes hold such names."""
REVISION = r"\w[\w+-]*(?:[./][\w+-]+)*"
"""A commit, branch or tag. It becomes a part of a path in the cache, so it has no `..`."""

TRAINERS_FOLDER = re.compile(r"(?:checkpoint|step|global_step)[-_]?\d{1,15}", re.ASCII)
"""The name that a trainer gives a checkpoint's folder within its run."""
_REPOSITORY = r"\w[\w.-]*(?:/\w[\w.-]*)?"
_HUB_NAMES = (
    re.compile(
        rf"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/({_REPOSITORY})(?:/(?:tree|commit)/({REVISION}))?/?", re.ASCII
    ),
    re.compile(rf"({_REPOSITORY})(?:@({REVISION}))?", re.ASCII),
)


class LoadedNetwork(Protocol):
    """A model of transformers that the caller has already loaded."""

    def named_modules(self) -> Any: ...


NameOrFolder = str | os.PathLike[str]
ModelLike = NameOrFolder | LoadedNetwork


def read_hub_name(text: str) -> tuple[str, str | None] | None:
    """The repository and the revision in `lab/model`, in `lab/model@revision` or in the address of a model's page."""
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _HUB_NAMES)), None)
    return (found[1], found[2]) if found else None


def text_config(config: Any) -> Any:
    """A multimodal wrapper keeps the layers, the limits and the special tokens of its language model apart."""
    return config if config.is_encoder_decoder else config.get_text_config()


def is_hub_name(text: str) -> bool:
    """What is on disk by that name goes first."""
    return read_hub_name(text) is not None and not os.path.lexists(text)


@dataclass(frozen=True, eq=False)
class ModelCopy:
    """A caller's model and tokenizer, as they were when they were given."""

    name: str
    network: Any = field(repr=False)
    tokenizer: Any = field(repr=False)


@dataclass(frozen=True)
class ModelSource:
    name: str
    """A Hugging Face model's name, or a folder. It may be a PEFT adapter."""
    revision: str | None = None
    """A commit, branch or tag on Hugging Face. By default the cached copy is taken, or else the newest."""
    tokenizer: str | None = None
    """A folder, a name or `name@revision`. By default the model's own, its parent folder's or its base's is taken."""
    base: str | None = None
    """An adapter's base, named as a tokenizer is. By default it is the one that the adapter names."""
    allow_pickle: bool = False
    """Whether weights may be read from `.bin` files, which `IPBP_ALLOW_PICKLE` also allows. No record grants it."""
    as_built_in: bool = False
    """Whether a model that names code of its own may be probed without it, as the architecture in transformers."""
    random_seed: int | None = None
    """If it is given, the architecture gets untrained weights drawn with this seed."""
    copy: ModelCopy | None = None
    """If it is given, nothing is read from disk, and `name` is only for the record."""
    expected: ModelRecord | None = None
    """If it is given, a model that gives other scores than this one is refused."""
    spaces_in_words: bool = False
    """Whether a piece that is a bare space may count as a part of the next word, as a probe's settings can ask."""
    other_weights: bool = False
    """Whether a probe is applied on purpose to this model, which then needs only the shape of `expected`."""
    from_record: bool = False
    """Whether a stored probe names it. A server holds such names to its limits only if the probe was uploaded."""

    @property
    def named(self) -> tuple[str, ...]:
        """Every repository or folder that it names."""
        return tuple(each for each in (self.name, self.tokenizer, self.base) if each is not None)

    @property
    def is_fingerprinted(self) -> bool:
        """Whether a probe's fingerprint will show that it gives the very scores that the probe was fitted on."""
        return self.expected is not None and not self.other_weights

    @classmethod
    def recorded(cls, record: ModelRecord) -> "ModelSource":
        """The model that a probe was fitted on, with its tokenizer and base, each at the recorded commit."""
        return cls(
            record.name,
            record.revision,
            tokenizer=record.tokenizer.in_full if record.tokenizer else None,
            base=record.adapter.base.in_full if record.adapter else None,
            expected=record,
            from_record=True,
        )

    def in_place_of(self, record: ModelRecord) -> "ModelSource":
        """This as the new place of a probe's model. The recorded tokenizer and base serve, unless they too are gone."""
        if self.copy:
            return replace(self, expected=record)
        recorded = self.recorded(record)
        return replace(
            self,
            tokenizer=self.tokenizer or _unless_gone(recorded.tokenizer),
            base=self.base or _unless_gone(recorded.base),
            expected=record,
        )

    def under_probe_of(self, record: ModelRecord) -> "ModelSource":
        """This as another checkpoint, to which a probe of the recorded model is applied on purpose."""
        return replace(self, expected=record, other_weights=True)

    def require_expected(self, found: ModelRecord) -> None:
        """Refuse the model that was loaded, unless it is the expected one or has its shape, as the source asks."""
        if (expected := self.expected) is None:
            return
        if self.other_weights and _shape(expected) != _shape(found):
            raise InputError(
                f"A probe can be applied only to another checkpoint of its architecture. It was fitted on "
                f"{_shape(expected)}, and {found} is {_shape(found)}. Fit a probe on that model."
            )
        if not self.other_weights and not expected.same_as(found):
            raise ModelError(
                f"This probe was fitted on {expected}, and {_difference(expected, found, in_memory=bool(self.copy))} "
                "Use the original model, or fit a probe on this one. To read another checkpoint with this probe on "
                "purpose, use --apply-to or `apply_to`."
            )


def given_source(
    model: ModelLike,
    tokenizer: object = None,
    *,
    revision: str | None = None,
    base: NameOrFolder | None = None,
    allow_pickle: bool = False,
    as_built_in: bool = False,
) -> ModelSource:
    """A public function's arguments. A loaded model is copied, so that later changes to it do not reach the source."""
    if isinstance(model, str | os.PathLike):
        if not isinstance(tokenizer, str | os.PathLike | None):
            raise InputError(
                f"{model} is not a loaded model, so its tokenizer cannot be a loaded one. Give the tokenizer's name "
                "or folder, or load both."
            )
        return ModelSource(
            str(model),
            revision,
            tokenizer=None if tokenizer is None else str(tokenizer),
            base=None if base is None else str(base),
            allow_pickle=bool(allow_pickle),
            as_built_in=bool(as_built_in),
        )
    if revision is not None or base is not None:
        raise InputError("A model that is already loaded has no revision or base to choose. Leave them out.")
    from ipbp_core.models.in_memory import copy_model

    copy = copy_model(model, tokenizer, as_built_in=bool(as_built_in))
    return ModelSource(copy.name, copy=copy)


def probes_source(
    record: ModelRecord,
    model: ModelLike | None = None,
    tokenizer: object = None,
    *,
    revision: str | None = None,
    base: NameOrFolder | None = None,
    allow_pickle: bool = False,
    as_built_in: bool = False,
) -> ModelSource:
    """A probe's own model, with each part that the user says has moved."""
    if model is not None:
        moved = given_source(
            model, tokenizer, revision=revision, base=base, allow_pickle=allow_pickle, as_built_in=as_built_in
        )
        return moved.in_place_of(record)
    if revision is not None:
        raise InputError("A revision was given without its model. A probe's own revision is on its record.")
    if not isinstance(tokenizer, str | os.PathLike | None):
        raise InputError("A loaded tokenizer was given without its model. Give both, or neither.")
    own = ModelSource.recorded(record)
    return replace(
        own,
        tokenizer=own.tokenizer if tokenizer is None else str(tokenizer),
        base=own.base if base is None else str(base),
        allow_pickle=bool(allow_pickle),
    )


def _unless_gone(name: str | None) -> str | None:
    return name if name and (is_hub_name(name) or os.path.isdir(name)) else None


def _difference(expected: ModelRecord, found: ModelRecord, *, in_memory: bool) -> str:
    if expected.adapter and not found.adapter:
        return f"{found} is a model without that adapter."
    if found.adapter and not expected.adapter:
        return f"{found} is an adapter, which that was not."
    if expected.adapter_checksum != found.adapter_checksum:
        return f"{found} as it is now is another adapter: its weights or its settings differ."
    rounding = " Loading a model in bfloat16 can be enough for that." if in_memory else ""
    return f"{found} as it is now gives other scores: its weights or its tokenizer differ.{rounding}"


def _shape(model: ModelRecord) -> str:
    kind = "a causal" if model.causal else "a bidirectional"
    where = f", in layers {', '.join(map(str, model.layer_numbers))}" if model.layers < model.total_layers else ""
    return f"{kind} {model.architecture} model of {model.layers} × {model.heads} heads{where}"
