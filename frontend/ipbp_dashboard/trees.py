"""Trees for the browser to show, with `assets/trees.js`."""

from collections.abc import Sequence

from ipbp_dashboard.client import Api, Json

SETTINGS = ("budget", "alpha", "orientation")


def drawn(api: Api, words: list[Json], marked: Sequence[int], title: str, remark: str, origin: str) -> Json:
    """`origin` goes into the tree's exports."""
    svg = api.draw(words, list(marked))
    return {"words": words, "marked": marked, "svg": svg, "title": title, "remark": remark, "origin": f"IPBP, {origin}"}


def side_by_side(api: Api, parses: Sequence[Json], titles: Sequence[str]) -> list[Json]:
    """Each sentence's tree in each of one or two parses. With two, the arcs on which they differ are marked."""
    trees = []
    for index, versions in enumerate(zip(*(parse["sentences"] for parse in parses), strict=True)):
        differing = [
            one["id"]
            for one, other in zip(versions[0]["words"], versions[-1]["words"], strict=True)
            if (one["head"], one["deprel"]) != (other["head"], other["deprel"])
        ]
        for parse, sentence, title in zip(parses, versions, titles, strict=True):
            remarks = [f"{len(differing)} of {len(sentence['words'])} arcs differ, in orange"] * (len(parses) > 1)
            remarks += [f"Sentence {index + 1}"] * (len(parse["sentences"]) > 1) + _named(parse, SETTINGS)
            origin = ", ".join(_named(parse, ("probe", "pooling", "decoder", *SETTINGS)))
            method = {name: parse[name] for name in ("pooling", *SETTINGS)}
            tree = drawn(api, sentence["words"], differing, title, " · ".join(remarks), origin)
            trees.append(tree | {"sentence": index, "pooling": parse["pooling"], "method": method})
    return trees


def _named(parse: Json, names: Sequence[str]) -> list[str]:
    return [f"{name} {parse[name]}" for name in names if parse[name] is not None]
