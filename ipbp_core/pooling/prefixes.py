"""Refined pooling for prefixes, in which a word that waits hangs from ROOT with any label."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.features import ReadSentence
from ipbp_core.estimation.prefixes import PrefixEstimates, prefix_bands, prefix_vectors
from ipbp_core.pooling.arcs import Arcs
from ipbp_core.pooling.bands import Band
from ipbp_core.pooling.grammar import grammar_messages
from ipbp_core.pooling.refined import RefinedPooling, Scored
from ipbp_core.scores import Pairs, View
from ipbp_core.tables.layout import FIRST_ROOT_BAND, NO_ARC_KINDS, PREFIX_BANDS, ROOT_BAND


class PrefixPooling(RefinedPooling):
    """It is given scores that are already under the estimates' view, since a sentence's serve all its prefixes."""

    def __init__(self, estimates: PrefixEstimates, device: torch.device, precision: str) -> None:
        super().__init__(estimates.joint, estimates.refinement, device, getattr(torch, precision), View())
        is_root = torch.arange(self._labels) == estimates.refinement.root
        self._allowed = ((torch.arange(PREFIX_BANDS) >= FIRST_ROOT_BAND)[:, None] | ~is_root).to(self._device)

    def _scored(self, sentences: Sequence[ReadSentence], pairs: Sequence[Pairs]) -> Scored:
        words = [len(each.words) - 1 for each in sentences]
        bands = torch.cat(list(map(prefix_bands, pairs, words)))
        vectors = torch.cat(list(map(prefix_vectors, sentences, pairs)))
        odds = self._by_band(Band.component_odds, self._labels + len(NO_ARC_KINDS), vectors, bands)
        arcs = replace(Arcs.of(pairs, words, self._device), bands=bands.to(self._device))
        return Scored(arcs, vectors.to(self._device), odds.to(self._device) / self._temperature)

    def _refined(self, scored: Scored) -> Float[Tensor, "arc label"]:
        scores, bands = self._corrected(scored), scored.arcs.bands
        arcs = replace(scored.arcs, bands=torch.where(bands < FIRST_ROOT_BAND, bands % ROOT_BAND, ROOT_BAND))
        return arcs.log_shares(scores + grammar_messages(arcs, arcs.shares(scores), self._grammar))
