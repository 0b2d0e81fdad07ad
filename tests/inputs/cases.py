"""Hard inputs with their right outcomes. The command line, REST and the page are each given all of them.

The trees here are model-labelled.
"""

import bz2
import csv
import gzip
import io
import lzma
import shutil
import tarfile
import unicodedata
import zipfile

from safetensors.torch import load_file, save_file
from transformers import AutoModelForSequenceClassification

from tests import grammar
from tests.hub import GATED, MISSPELT
from tests.stored import files_of, with_record, write_files
from tests.tiny_models import save_model

HEBREW = "הילדה קראה 3 ספרים"
REPEATED = "the fox saw the hen and the hen saw the fox"
# Each text, then its sentences' words.
TYPED = {
    "repeated words": (REPEATED, [REPEATED]),
    "markup": ('R&D says x < y and <b> isn\'t "bold"', ['R&D says x < y and < b > is n\'t " bold "']),
    "right to left": (HEBREW, [HEBREW]),
    "white space": ("Snow\tmelts  in\r\nspring ", ["Snow melts in spring"]),
    "one word": ("Yes", ["Yes"]),
    "three clauses": ("Rain fell , wind howled , doors slammed", ["Rain fell , wind howled , doors slammed"]),
    "three sentences": ("Owls hunt. Do mice hide? They do!", ["Owls hunt .", "Do mice hide ?", "They do !"]),
    "clitic": ("Our well-known chef isn't 42nd.", ["Our well - known chef is n't 42nd ."]),
    "curly clitic": ("Our well-known chef isn’t 42nd.", ["Our well - known chef is n’t 42nd ."]),
    "special tokens": ("Type [MASK] or <s> here", ["Type [ MASK ] or < s > here"]),
    "emoji and invisible": ("a 👩‍🔬 \u200b saw\u00ad the hen", ["a 👩‍🔬 saw the hen"]),
    "decomposed accents": (unicodedata.normalize("NFD", "Zoë's café"), ["Zoë 's café"]),
}
REFUSED_TEXT = {
    "empty": ("", "Type a sentence"),
    "blank": (" \t\n", "Type a sentence"),
    "too many words": ("a " * 301, "301 words, and IPBP_MAX_WORDS allows 300"),
    "too many pieces": ("zqxjvkwpfh " * 120, "1,202 subword pieces, and"),
    "lone surrogate": ("a \ud83d b", "not valid Unicode"),
}

TREES = [
    [("Bees", 2, "nsubj"), ("hum", 0, "root"), ('"', 2, "punct")],
    [("Café", 2, "nmod:poss"), ("doors", 3, "nsubj"), ("creak", 0, "root"), ("#", 3, "punct")],
]
CLEAN = grammar.conllu(TREES)


def _spreadsheet(text):
    out = io.StringIO()
    csv.writer(out, "excel-tab").writerows((line.split("\t") + [""] * 10)[:10] for line in text.splitlines())
    return out.getvalue()


def _plus(text):
    rows = [line.split("\t") for line in text.split("\n")]
    body = "\n".join("\t".join([row[0], row[1], row[7], row[6], "*"]) if row[0] else "" for row in rows)
    return "# global.columns = ID FORM DEPREL HEAD MY:TAG\n" + body


# The same trees as they get saved, and whether reading them is a repair.
SAVES = {
    "clean": (CLEAN.encode(), False),
    "windows": (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), False),
    "old mac": (CLEAN.replace("\n", "\r").encode(), False),
    "decomposed": (unicodedata.normalize("NFD", CLEAN).encode(), False),
    "utf-16": (CLEAN.encode("utf-16"), False),
    "utf-16 unmarked": (CLEAN.encode("utf-16-le"), False),
    "gzip": (gzip.compress(CLEAN.encode()), False),
    "bzip2": (bz2.compress(CLEAN.encode(), 1), False),
    "xz": (lzma.compress(CLEAN.encode()), False),
    "no final newline": (CLEAN.rstrip().encode(), False),
    "conll-x": (CLEAN.replace("root", "ROOT").encode(), False),
    "conll-u plus": (_plus(CLEAN).encode(), False),
    "spaces for tabs": (CLEAN.replace("\t", "  ").encode(), True),
    "no blank line": (CLEAN.replace("\n\n", "\n# next\n").encode(), True),
    "empty cells": (CLEAN.replace("_", "").encode(), True),
    "spreadsheet": (_spreadsheet('# text = Bees hum "\n' + CLEAN).encode(), True),
}


def _columns(*cells):
    """Each cell is a text, or the number of one of CoNLL-U's columns."""
    rows = [line.split("\t") for line in CLEAN.split("\n")]
    return "\n".join("\t".join(x if isinstance(x, str) else row[x] for x in cells) if row[0] else "" for row in rows)


# The same trees as other tools write them, each with the repair that is reported.
OTHER_TOOLS = {
    "root points to itself": (
        CLEAN.replace("0\troot", "2\tROOT", 1),
        "pointed to itself",
    ),
    "two roots": (CLEAN.replace("2\tpunct", "0\tROOT"), "further roots"),
    "title": ("2 small trees\n" + CLEAN, "not a row"),
    "title of ten words": ("These are the trees that we wrote down last May\n\n" + CLEAN + "The end\n", "not a row"),
    "text above a sentence": (CLEAN.replace("\n\n", "\n\nCafé doors creak #\n", 1), "not a row"),
    "corenlp": (_columns(0, 1, 2, "NN", "O", 6, 7), "CoreNLP's seven"),
    "corenlp with spaces": (_columns(0, 1, 2, "NN", "O", 6, 7).replace("\t", "  "), "CoreNLP's seven"),
    "four columns": (_columns(0, 1, 6, 7), "ID FORM HEAD DEPREL"),
    "eight columns": (_columns(*range(8)), "first eight"),
    "eleven columns": (_columns(*range(10), "*"), "others after them"),
    "conll-2009": (_columns(0, 1, 2, 2, 4, 4, 5, 5, 6, "1", 7, "DEP", "Y", "_", "A0"), "CoNLL-2009"),
    "named columns": ("id\tdeprel\tform\thead\tnote\n" + _columns(0, 7, 1, 6, "x"), "column names"),
}
NO_WORDS = grammar.conllu([[("_", 2, "nsubj"), ("___", 0, "root"), (".", 2, "punct")], [("_", 0, "root")]])
# What is not read, with the words that tell its owner why.
NOT_READ = {
    "no words": (NO_WORDS, "ship without their text"),
    "malt-tab": (_columns(1, "NN", 6, 7), "Malt-TAB"),
    "unknown order": (_columns(0, 1, 7, 6, 2), "global.columns = ID FORM"),
    "commas": (CLEAN.replace("\t", ","), "commas or semicolons"),
    "from zero": ("0\tBees\t1\tnsubj\n1\thum\t1\tROOT\n", "count from 0"),
    "typed dependencies": ("nsubj(hum-2, Bees-1)\nroot(ROOT-0, hum-2)\n", "typed dependencies"),
    "brackets": ("( (S (NP (NNS Bees))\n (VP (VBP hum))))\n", "constituency trees"),
}
UPPER_CASE = grammar.conllu([[(form, head, label.upper()) for form, head, label in tree] for tree in TREES])


def ud_files(train=12, dev=3, test=2):
    """A treebank's repository, whose splits have these numbers of sentences."""
    sizes = {"dev": dev, "test": test, "train": train}
    splits = {f"en_toy-ud-{x}.conllu": grammar.conllu(grammar.sentences(n, seed=n)) for x, n in sizes.items() if n}
    others = {"README.md": "# Toy", "._en_toy-ud-train.conllu": "\0", "not-to-release/train.conllu": CLEAN}
    return {f"UD_English-Toy/{name}": text for name, text in (splits | others).items()}


def as_zip(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def as_tar(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return stream.getvalue()


CYCLE = CLEAN + grammar.conllu([[("a", 2, "dep"), ("b", 1, "dep"), ("c", 0, "root")]])
UNANNOTATED = grammar.conllu([[("Frogs", "_", "_"), ("leap", "_", "_")]])
CROSSING = [
    *[("A", 2, "det"), ("storm", 3, "nsubj"), ("came", 0, "root"), ("today", 3, "obl")],
    *[("that", 6, "nsubj"), ("broke", 2, "acl"), ("trees", 6, "obj")],
]
MULTIWORD_AND_EMPTY = """# sent_id = a
# text = Ada can't swim, Bo row
1	Ada	Ada	PROPN	_	_	4	nsubj	4:nsubj	_
2-3	can't	_	_	_	_	_	_	_	_
2	ca	can	AUX	_	_	4	aux	4:aux	_
3	n't	not	PART	_	_	4	advmod	4:advmod	_
4	swim	swim	VERB	_	_	0	root	0:root	SpaceAfter=No
5	,	,	PUNCT	_	_	7	punct	7:punct	_
6	Bo	Bo	PROPN	_	_	7	nsubj	7:nsubj	_
6.1	can't	can	AUX	_	_	_	_	7:aux	_
7	row	row	VERB	_	_	4	conj	4:conj	_

# sent_id = b
# text = 10 000 _ #
# a remark with \"\"\"\" and a space at its end\x20
1	10 000	10 000	NUM	_	_	0	root	0:root	_
2	_	_	SYM	_	_	1	dep	1:dep	_
3	#	\"\"\"\"	SYM	_	_	1	dep	1:dep	_

"""


def awkward_probes(home, tiny, folder):
    """Stores copies of the probe `tiny` whose model or format is wrong. Gives each id with what must be said of it."""
    files, model = files_of(tiny), save_model(folder / "unloaded", "bert")
    weights = load_file(model / "model.safetensors")
    save_file({f"old.{name}": value for name, value in weights.items()}, model / "model.safetensors")
    cases = {
        "misspelt": ({"model": {"name": MISSPELT}}, f"No model is called '{MISSPELT}'"),
        "gated": ({"model": {"name": GATED}}, f"Accept its terms at huggingface.co/{GATED}"),
        "unloaded": ({"model": {"name": str(model)}}, "They would be random"),
        "retrained": ({"model": {"name": str(save_model(folder / "other", "bert", seed=5))}}, "gives other scores"),
        "later": ({"format_version": 99}, "format version 99, and this IPBP reads version"),
    }
    for name, (changes, _) in cases.items():
        write_files(home / "probes" / name, with_record(files, **changes))
    shutil.copytree(tiny, home / "probes" / "tiny")
    return {name: message for name, (_, message) in cases.items()}


def classifier(folder):
    return save_model(folder, "bert", builder=AutoModelForSequenceClassification)
