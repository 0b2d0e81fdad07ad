"""The orders in which heads are switched off, and the random heads that they are set against."""

import random
from collections import Counter
from collections.abc import Sequence

from pydantic import ValidationError

from ipbp_core.analysis.heads import by_information
from ipbp_core.analysis.use import UseMap
from ipbp_core.errors import require_choice
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.head_ids import Head, ModelShape
from ipbp_core.options import OrientationName
from ipbp_core.studies.pairs.result import HeadOrder

Orders = dict[HeadOrder, list[int]]
"""Heads by their places, the first to be switched off first."""


def stored_orders(data: ProbeData, label: str, orientation: OrientationName) -> Orders:
    """The orders that the probe already holds: by information, and by use if it has a use map with this label."""
    record = data.record
    require_choice("label", label, record.label_names)
    binary = data.estimates.under(orientation).information["binary"]
    orders: Orders = {"mi": by_information(binary, record.label_names.index(label))}
    try:
        use = UseMap.model_validate_json(data.studies["use"])
    except (KeyError, ValidationError):
        return orders
    if label in use.labels and use.has_labels_like(record.label_names) and use.model.same_as(record.model):
        orders["use"] = [head.place(record.model) for head in use.most_used(label)]
    return orders


def matched_by_layer(places: Sequence[int], model: ModelShape, rng: random.Random) -> list[int]:
    """As many random heads in each layer as `places` has there. They are other heads, as far as the layer has any."""
    drawn = []
    for layer, count in Counter(Head.at(place, model).layer for place in places).items():
        offered = [Head(layer, head).place(model) for head in rng.sample(range(model.heads), model.heads)]
        drawn += sorted(offered, key=lambda place: place in places)[:count]
    return drawn
