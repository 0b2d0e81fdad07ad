"""A label that was seen once has nearly all the information that it can have, so every result marks it."""

import io

import pandas as pd

from ipbp_core import Probe
from tests import grammar


def test_a_label_seen_once_is_marked_in_the_table_the_density_and_their_exports(tiny_bert, tmp_path):
    (tmp_path / "once.conllu").write_text(grammar.conllu(grammar.sentences(60)).replace("\tobj\t", "\tiobj\t", 1))
    probe = Probe.fit(tmp_path / "once.conllu", tiny_bert)
    mi = probe.mutual_information()
    assert (mi.rare, probe.mutual_information("all").rare) == (("iobj",), ())
    frame = pd.read_csv(io.StringIO(mi.to_csv()))
    assert set(frame[frame["rare"]]["label"]) == {"iobj"}
    assert ">iobj †<" in mi.to_svg()
    assert "† marks a label with under 20 examples" in mi.to_svg()
    densities = [probe.density(0, 0, label) for label in ("iobj", "obj")]
    assert [(each.rare, "unreliable" in each._repr_svg_()) for each in densities] == [(True, True), (False, False)]


def test_the_tables_csv_has_each_labels_noise_floor():
    mi = Probe.load("roberta-base").mutual_information()
    frame = pd.read_csv(io.StringIO(mi.to_csv()))
    assert set(zip(frame["label"], frame["noise_floor"], strict=True)) == set(
        zip(mi.labels, mi.noise_floor, strict=True)
    )
