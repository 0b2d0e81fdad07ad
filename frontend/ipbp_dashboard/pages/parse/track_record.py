"""This says how well the method behind a tree did on held-out sentences."""

from ipbp_dashboard.api.types import HeldOut, Parse, ProbeDetail, SufficientStudy
from ipbp_dashboard.ui.choices import CONTROLS, PAPERS, POOLINGS, orientation_name
from ipbp_dashboard.ui.scores import (
    control_scores,
    find_score,
    held_out_name,
    held_out_under,
    part_of,
    scored_sentences,
    weaker_control,
)
from ipbp_dashboard.ui.wording import format_number


def track_record(record: ProbeDetail, parse: Parse, study: SufficientStudy | None) -> str:
    """The whole probe's score must never pass for that of a few heads."""
    whole = _of_whole_probe(record, parse)
    if not parse.get("heads"):
        return whole
    if not study or (uas := _studied_uas(study, parse)) is None:
        return f"The accuracy of just these heads has not been measured. With none left out: {whole}"
    treebank = study["treebank"]
    sentences = scored_sentences(treebank["sentences"], treebank["name"], study)
    return " ".join(
        [
            f"Just these heads find {uas:.1f}% of governors in {sentences}.",
            *study["notes"],
            f"With none left out: {whole}",
        ]
    )


def _studied_uas(study: SufficientStudy, parse: Parse) -> float | None:
    """It is None unless the study scored exactly these heads, with the same method."""
    settings = study["settings"]
    method = (parse["pooling"], parse["decoder"], parse["orientation"])
    if method != ("joint", settings["decoder"], settings["orientation"]):
        return None
    orders = {"greedy": study["heads"], "mi": study["heads_by_mi"]}
    scored = [(orders[x["ranking"]][: x["k"]], x["uas"]) for x in study["curve"] if x["ranking"] in orders]
    for point in study["layers"]:
        first = point["layer"] if point["span"] == "alone" else 0
        scored.append(([head for head in study["heads"] if first <= head[0] <= point["layer"]], point["uas"]))
    read = [head for head in parse.get("heads") or [] if head in study["heads"]]  # joint pooling may keep fewer
    return next((uas for heads, uas in scored if sorted(heads) == read), None)


def _in_language_of(parse: Parse, whole: HeldOut) -> HeldOut:
    """Languages differ widely, so a text in one of them is given the scores of that one's first treebank."""
    languages = {sentence.get("language") for sentence in parse["sentences"]} - {None}
    return part_of(whole, next((x["name"] for x in whole.get("treebanks", []) if {x["language"]} == languages), ""))


def _of_whole_probe(record: ProbeDetail, parse: Parse) -> str:
    pooling, decoder = parse["pooling"], parse["decoder"]
    if parse["orientation"] == "transposed":
        return "This probe has no held-out scores with the governor as the query."
    whole = held_out_under(record, parse["orientation"])
    held_out = whole and _in_language_of(parse, whole)
    if not held_out or not (score := find_score(held_out, pooling, decoder)):
        return "This probe has no held-out scores."
    controls = []
    for name, control in control_scores(held_out, pooling, decoder).items():
        result = f"{format_number(control['uas'])}%" if control else "not run"
        controls.append(f"{CONTROLS[name].lower()} {result}")
    method = f"{POOLINGS[pooling]} pooling"
    if pooling in PAPERS:
        method += " with its default settings"
    if record["model"]["causal"]:
        method += f", using {orientation_name(parse['orientation'])},"
    return (
        f"{method} finds {score['uas']:.1f}% of governors in {held_out_name(held_out)} "
        f"({'; '.join(controls)}).{weaker_control(record)}"
    )
