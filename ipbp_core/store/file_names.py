"""The files of a stored probe. These names are part of the stored format."""

from ipbp_core.options import STUDIES, StudyName

ARCHIVE_SUFFIX = ".zip"
RECORD_FILE = "probe.json"
DENSITIES_FILE = "densities.safetensors"
JOINT_FILE = "joint.safetensors"
STUDY_FILES: dict[StudyName, str] = {name: f"{name}.json" for name in STUDIES}
PROBE_FILES = (RECORD_FILE, DENSITIES_FILE, JOINT_FILE, *STUDY_FILES.values())
