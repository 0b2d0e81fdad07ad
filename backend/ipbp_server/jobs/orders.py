"""What a job is asked to do: the core's options for it, with stored things named by their ids."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field, create_model, model_validator

from ipbp_core.declaration import Text, hints_of, option
from ipbp_core.options import (
    AskOptions,
    EvaluateOptions,
    ModelFitOptions,
    MovedModelOptions,
    SweepOptions,
    TextOptions,
    TreeOptions,
)
from ipbp_core.studies.table import STUDIES, Study
from ipbp_server.schemas import Body, ModelChoice

_MODEL_FIELDS = ("model", "run", "tokenizer", "base")


def listed(ids: str | Sequence[str] | None) -> tuple[str, ...]:
    return (ids,) if isinstance(ids, str) else tuple(ids or ())


def _titled(title: str) -> ConfigDict:
    return ConfigDict(json_schema_extra={"x-title": title})


class Order(Body):
    kind: str

    def naming(self, kind: str) -> dict[str, tuple[str, ...]]:
        """The ids in each field that names some stored things of this kind."""
        fields = (name for name, field in type(self).model_fields.items() if hints_of(field).get("names") == kind)
        return {name: ids for name in fields if (ids := listed(getattr(self, name)))}

    def ids(self, kind: str) -> Iterator[str]:
        return (each for ids in self.naming(kind).values() for each in ids)

    @property
    def models(self) -> list[str]:
        """Every repository or folder that it names. The server's limits are checked again at every load."""
        choice = getattr(self, "apply_to", None) or self
        return [name for field in _MODEL_FIELDS if (name := getattr(choice, field, None))]

    @model_validator(mode="after")
    def _held_out_apart(self) -> Self:
        named = self.naming("treebank")
        if set(named.get("held_out", ())) & set(named.get("treebank", ())):
            raise ValueError("A treebank cannot be held out from itself. Hold out a share of it, or another treebank")
        return self


class FitOrder(Order, ModelFitOptions):
    """Fit a probe on a model and a treebank. With `held_out` or `split`, the scored sentences can then be browsed."""

    model_config = _titled("Fit a probe")

    kind: Literal["fit"]
    name: Text | None = option(None, "Name to save it under", main=True)
    """The new probe's id. By default it is made from the model's name and the treebank's."""


class _OnProbe(Order):
    probe: Text = option(names="probe", main=True)
    """A probe's id."""


class EvaluateOrder(_OnProbe, EvaluateOptions):
    """Score a probe against gold trees, and keep both trees of every sentence to browse."""

    model_config = _titled("Evaluate a probe")

    kind: Literal["evaluate"]
    apply_to: ModelChoice | None = option(None, "Apply the probe, unchanged, to another checkpoint")
    """Another checkpoint of the probe's architecture, to run in place of the model that it was fitted on."""


class ParseOrder(_OnProbe, TreeOptions, TextOptions):
    """Parse an uploaded text. The result is a CoNLL-U file."""

    model_config = _titled("Parse a text")

    kind: Literal["parse"]
    text: Text = option(names="text", main=True)
    """An uploaded text's id."""


class AskOrder(_OnProbe, AskOptions):
    """Let the model read a treebank, and answer a question about it. Further questions then need no job."""

    model_config = _titled("Ask a question")

    kind: Literal["ask"]


class SweepOrder(Order, SweepOptions):
    """Fit a probe on every checkpoint of a run. An order that differs only in its checkpoints adds to that sweep."""

    model_config = _titled("Sweep a training run")

    kind: Literal["sweep"]


class StudyOrder(Order):
    probe: Text | None
    replace: bool = False
    """Attach it even in place of a study that rests on more sentences."""


class _ProbeStudyOrder(StudyOrder):
    probe: Text = option(names="probe", main=True)
    """The probe that is studied. Unless it is a bundled one, the study is attached to it."""


class _ModelStudyOrder(StudyOrder, MovedModelOptions):
    probe: Text | None = option(None, names="probe", main=True)
    """The probe whose model is studied. Unless it is a bundled one, the study is attached to it."""
    model: Text | None = option(None, "Or a model", "distilbert/distilgpt2", names="model", main=True, blank="none")
    """Or the name or folder of a model that has no probe."""

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if (self.probe is None) == (self.model is None):
            raise ValueError("Give either `probe` or `model`, and not both")
        if self.probe and (self.revision or self.tokenizer or self.base):
            raise ValueError("`revision`, `tokenizer` and `base` go with `model`. A probe has its own on record")
        return self


def _order_of(study: Study) -> type[Order]:
    bases: Any = (_ProbeStudyOrder if study.needs_probe else _ModelStudyOrder, study.options)
    kind: Any = Literal[study.name]
    order: type[Order] = create_model(
        f"{study.name.title()}Order",
        __base__=bases,
        __doc__=study.summary,
        __cls_kwargs__={**_titled(study.title), "use_attribute_docstrings": False},  # it has no source to search
        kind=(kind, ...),
    )
    return order


ORDERS: dict[str, type[Order]] = {
    "fit": FitOrder,
    "evaluate": EvaluateOrder,
    "parse": ParseOrder,
    "ask": AskOrder,
    "sweep": SweepOrder,
    **{name: _order_of(study) for name, study in STUDIES.items()},
}

if TYPE_CHECKING:
    AnyOrder: TypeAlias = Order
else:
    AnyOrder = Annotated[reduce(or_, ORDERS.values()), Field(discriminator="kind")]


def read_order(stored: Mapping[str, Any]) -> Order:
    return ORDERS[stored["kind"]].checked(**stored)
