"""Coverage-guided fuzzing of what reads users' input. It needs the package `atheris`, and is not part of `make test`.

    python -m tests.fuzz treebank -max_total_time=120    # or words, probe; the options are libFuzzer's

A target may refuse its input with one of IPBP's own errors. Any other error, or a hang, is a finding.
"""

import io
import json
import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import torch

from ipbp_core.compute.context import Context

with atheris.instrument_imports(include=["ipbp_core"]):
    from ipbp_core import IpbpError, Probe
    from ipbp_core.corpus.conllu import Reading, write_conllu
    from ipbp_core.corpus.files import TextFile
    from ipbp_core.corpus.report import report_on
    from ipbp_core.corpus.sentence import Tree
    from ipbp_core.settings import Settings
    from ipbp_core.store import codec
    from ipbp_core.store.files import unpack
    from ipbp_core.text.sentences import sentences_of

from tests.formats.keep import HERE
from tests.inputs.cases import SAVES
from tests.stored import files_of, with_file, with_tensor, zipped

FILES = files_of(HERE / "version-1" / "home" / "probes" / "kept")
TENSORS = sorted(
    name
    for file, content in FILES.items()
    if file.endswith(".safetensors")
    for name in json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
)
ARCHIVE = zipped(FILES)
ODD_VALUES = [None, 0, -1, 1, 10**30, 1e308, float("nan"), "", "root", "\ud800", [], {}, [[]], True]


def reads_back(sentences):
    if not all(any(map(str.isalnum, "".join(each.words))) for each in sentences):
        return  # underscores in place of words are refused
    chains = [Tree(tuple(range(len(x.words))), ("root", *["dep"] * (len(x.words) - 1))) for x in sentences]
    written = write_conllu([(each.conllu, tree) for each, tree in zip(sentences, chains, strict=True)])
    again = list(Reading(TextFile(io.BytesIO(written.encode()), "written", None)).annotated())
    assert [(x.sentence.words, x.tree) for x in again] == list(zip([x.words for x in sentences], chains, strict=True))


def treebank(data):
    sentences = []
    with suppress(IpbpError):
        file = TextFile(io.BytesIO(data), "given", None)
        with suppress(IpbpError):
            report_on(file, Settings.read()).model_dump_json()
        sentences = list(Reading(file).every())
    if sentences:
        reads_back(sentences)


def words(data):
    for split in ("auto", "lines", "spaces"):
        sentences = []
        with suppress(IpbpError):
            sentences = sentences_of(data.decode(errors="ignore"), Settings.read(), split)
        if sentences:
            reads_back(sentences)


def probe(data):
    with suppress(IpbpError):
        contents = codec.decode(altered(atheris.FuzzedDataProvider(data)), "given")
        opened = Probe("given", contents, Context.of(Settings.read(), "cpu"))
        opened.record.model_dump_json()
        opened.mutual_information().to_svg()
        opened.density(0, 0, "root").model_dump_json()
        opened.depth().model_dump_json()
        opened.compare(opened).model_dump_json()
        opened.baseline_study().to_csv()
        study = opened.control_study()
        study.ranking(study.relations[0], ["rlm"]).model_dump_json()
        study.to_csv()


def altered(source):
    """A real probe with one change, under checksums that match, since random bytes would not get past those."""

    def spliced(content, reach):
        at = source.ConsumeIntInRange(-reach, reach) % len(content)
        return content[:at] + source.ConsumeBytes(source.ConsumeIntInRange(0, 8)) + content[at + 4 :]

    def with_odd_value(value):
        if not isinstance(value, dict | list) or not value or not source.ConsumeIntInRange(0, 9):
            return source.PickValueInList(ODD_VALUES)
        key = source.PickValueInList(list(value) if isinstance(value, dict) else list(range(len(value))))
        value[key] = with_odd_value(value[key])
        return value

    def with_odd_number(tensor):
        odd = torch.tensor(source.PickValueInList([0, -1, 1e-30, 1e14, -1e14, torch.nan])).to(tensor.dtype)
        tensor.view(-1)[source.ConsumeIntInRange(0, tensor.numel() - 1) :][: source.PickValueInList([1, None])] = odd
        return tensor

    way, name = source.ConsumeIntInRange(0, 3), source.PickValueInList(sorted(FILES))
    if way == 0:
        return unpack(io.BytesIO(spliced(ARCHIVE, 500)), "given", Settings.read().max_file_bytes)
    if way == 1:
        return with_tensor(FILES, source.PickValueInList(TENSORS), with_odd_number)
    if name.endswith(".json"):
        return FILES | {name: json.dumps(with_odd_value(json.loads(FILES[name]))).encode()}
    return with_file(FILES, name, spliced(FILES[name], 4000))


SEEDS = {
    treebank: [content for content, *_ in SAVES.values()],
    words: ["Dr. Li isn't well-known (e.g. 3.5%).\n\n“R&D” at a@b.org… הילדה 👩‍👩‍👧 #x".encode()],
    probe: [bytes(range(start, start + 32)) for start in range(16)],
}


def main():
    target = next(each for each in SEEDS if each.__name__ == sys.argv[1])
    logging.disable()
    corpus = Path(tempfile.mkdtemp(prefix="ipbp-fuzz-"))
    for number, seed in enumerate(SEEDS[target]):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], str(corpus), "-timeout=20", f"-artifact_prefix={corpus}/", *sys.argv[2:]], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
