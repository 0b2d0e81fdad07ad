"""One attention head, and a set of them, as users name them: `7.9` is head 9 of layer 7, and both count from 0.

In a hybrid model only some layers attend. A head has its layer's real number, while tensors and tables have a row for
each attending layer and for no other.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, Protocol

from ipbp_core.errors import InputError, quoted

_HEAD = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")
_LAYERS = re.compile(r"([0-9]{1,3})(?:-([0-9]{1,3}))?")  # a range is spelt out, so it must be short


class ModelShape(Protocol):
    """A model, or its record."""

    @property
    def name(self) -> str: ...

    @property
    def layers(self) -> int: ...

    @property
    def layer_numbers(self) -> Sequence[int]: ...

    @property
    def total_layers(self) -> int: ...

    @property
    def heads(self) -> int: ...


class Head(NamedTuple):
    """In JSON it is `[layer, head]`."""

    layer: int
    head: int

    def __str__(self) -> str:
        return f"{self.layer}.{self.head}"

    @classmethod
    def read(cls, given: object) -> "Head":
        if isinstance(given, str):
            if parts := _HEAD.fullmatch(given.strip()):
                return cls(int(parts[1]), int(parts[2]))
        elif isinstance(given, Iterable):
            numbers = list(given)
            if len(numbers) == 2 and all(isinstance(number, Integral) for number in numbers):
                return cls(int(numbers[0]), int(numbers[1]))
        raise InputError(f"{quoted(str(given))} is not a head. Write head 9 of layer 7 as '7.9' or as [7, 9].")

    @classmethod
    def at(cls, place: int, model: ModelShape) -> "Head":
        """The head at a place on a tensor's axis of heads, which runs layer by layer."""
        row, head = divmod(int(place), model.heads)
        return cls(model.layer_numbers[row], head)

    def place(self, model: ModelShape) -> int:
        """The inverse of `at`. A head that the model lacks is refused."""
        row = layer_row(self.layer, model)
        if not 0 <= self.head < model.heads:
            raise InputError(f"There is no head {self.head}: in {model.name} they run from 0 to {model.heads - 1}.")
        return row * model.heads + self.head


HeadLike = str | Iterable[int]
HeadsLike = str | Iterable[HeadLike]
LayersLike = str | int | Iterable[int]


@dataclass(frozen=True)
class HeadSet:
    """Some of one model's heads, each once and in the model's order. It is never empty."""

    heads: tuple[Head, ...]
    places: tuple[int, ...]

    def __iter__(self) -> Iterator[Head]:
        return iter(self.heads)

    @classmethod
    def read(cls, model: ModelShape, heads: HeadsLike | None = None, layers: LayersLike | None = None) -> "HeadSet":
        """The named heads, such as `7.9,8.10`, together with all heads of the named layers, such as `0-5,8`.

        A range passes over the layers that do not attend, but it must hold one that does.
        """
        named = [] if heads is None else list(read_heads(heads))
        for span in () if layers is None else _spans(read_layers(layers)):
            attending = [layer for layer in model.layer_numbers if layer in span]
            if not attending or span[-1] >= model.total_layers:
                raise _no_attention_in(span if span[-1] < model.total_layers else span[-1:], model)
            named += [Head(layer, head) for layer in attending for head in range(model.heads)]
        if not named:
            raise InputError("The set of heads is empty. Name at least one head or layer.")
        chosen = sorted(set(named))
        return cls(tuple(chosen), tuple(head.place(model) for head in chosen))


def listed_heads(given: HeadsLike) -> Iterable[HeadLike]:
    if isinstance(given, str):
        return _parts(given)
    return given if isinstance(given, Iterable) else [given]  # `Head.read` then says what is wrong with it


def read_heads(given: HeadsLike) -> tuple[Head, ...]:
    parts = (_parts(each) if isinstance(each, str) else [each] for each in listed_heads(given))
    return tuple(Head.read(each) for own in parts for each in own)


def read_layers(given: LayersLike) -> tuple[int, ...]:
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    layers: set[int] = set()
    for part in _parts(",".join(map(str, listed))):
        ends = _LAYERS.fullmatch(part)
        if not ends or int(ends[1]) > int(ends[2] or ends[1]):
            raise InputError(f"{quoted(part)} is not a layer or a range of layers. Write them as 3 or as 0-5.")
        layers.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return tuple(sorted(layers))


def layer_row(layer: int, model: ModelShape) -> int:
    """A layer's index in a table by layer and head. One that the model lacks, or that does not attend, is refused."""
    if layer not in model.layer_numbers:
        raise _no_attention_in(range(layer, layer + 1), model)
    return model.layer_numbers.index(layer)


def _spans(layers: Sequence[int]) -> Iterator[range]:
    """The runs of consecutive numbers among these, which are in rising order."""
    firsts = (layer for layer in layers if layer - 1 not in layers)
    lasts = (layer for layer in layers if layer + 1 not in layers)
    return (range(first, last + 1) for first, last in zip(firsts, lasts, strict=True))


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _no_attention_in(span: range, model: ModelShape) -> InputError:
    if len(model.layer_numbers) == model.total_layers:
        return InputError(f"There is no layer {span[0]}: in {model.name} they run from 0 to {model.total_layers - 1}.")
    named = f"layer {span[0]}" if len(span) == 1 else f"layers {span[0]} to {span[-1]}"
    attending = ", ".join(map(str, model.layer_numbers))
    return InputError(
        f"There are no attention heads in {named}: in {model.name} only these layers attend: {attending}."
    )
