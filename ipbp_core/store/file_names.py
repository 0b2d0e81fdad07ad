"""The files of a stored probe. These names are part of the stored format."""

import re

ARCHIVE_SUFFIX = ".zip"
RECORD_FILE = "probe.json"
DENSITIES_FILE = "densities.safetensors"
JOINT_FILE = "joint.safetensors"
VISIBLE_FILE = "visible.safetensors"
CONVENTIONS_FILE = "conventions.json"
SENTENCES_FILE = "sentences.safetensors"
TENSOR_FILES = (DENSITIES_FILE, JOINT_FILE, VISIBLE_FILE, SENTENCES_FILE)

# The ending tells a study from a user's own JSON file with no list of studies. Two studies are stored without it.
_STUDY_FILE = re.compile(r"([a-z][a-z-]{0,39})\.study\.json")
_PLAINLY_NAMED = ("baselines", "controls")


def study_file(study: str) -> str:
    return f"{study}.json" if study in _PLAINLY_NAMED else f"{study}.study.json"


def study_in(file: str) -> str | None:
    """The study that a file of this name holds, if it holds one."""
    named = _STUDY_FILE.fullmatch(file)
    study = named[1] if named else file.removesuffix(".json")
    return study if file == study_file(study) else None


def is_probe_file(file: str) -> bool:
    return file in (RECORD_FILE, CONVENTIONS_FILE) or file in TENSOR_FILES or study_in(file) is not None
