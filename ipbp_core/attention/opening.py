"""Moved."""

from ipbp_core.attention.language_model import load_language_model as load_language_model
from ipbp_core.attention.model import load_model as load_model
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.models.source import ModelLike as ModelLike
from ipbp_core.models.source import NameOrFolder as NameOrFolder
from ipbp_core.models.source import given_source as given_source
from ipbp_core.models.source import probes_source as probes_source

pattern_reader = PatternReader
