"""Moved."""

from ipbp_core.attention.language_model import Prompt as Prompt
from ipbp_core.attention.language_model import WordPair as WordPair
from ipbp_core.attention.language_model import masked_prompt as masked_prompt
from ipbp_core.attention.language_model import next_piece_prompt as next_piece_prompt
from ipbp_core.attention.language_model import pieces_between as pieces_between
from ipbp_core.attention.language_model import stacked as stacked
