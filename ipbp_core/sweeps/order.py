"""A sweep as a job."""

import hashlib
import json
from pathlib import Path, PurePath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ipbp_core.compute.devices import Context
from ipbp_core.corpus.minimal_pairs import named_apart
from ipbp_core.models.source import ModelSource
from ipbp_core.store import catalog
from ipbp_core.store.home import free_id
from ipbp_core.store.orders import ModelParts, Needs, Order, Text, WithHeldOut, listed
from ipbp_core.store.pair_files import PairFileStore
from ipbp_core.store.treebanks import TreebankStore
from ipbp_core.sweeps.checkpoints import find_checkpoints, subject_name
from ipbp_core.sweeps.folder import user_sweeps
from ipbp_core.sweeps.measuring import Material, SweepOptions
from ipbp_core.sweeps.result import Sweep
from ipbp_core.sweeps.run import conditions, run_sweep

_LONGEST_STEM = 24


class SweepOrder(Order, WithHeldOut, ModelParts, SweepOptions):
    """As `ipbp sweep`. An order that differs from an earlier one only in its checkpoints adds to that one's sweep."""

    kind: Literal["sweep"]
    run: Text | None = None
    """A folder on the server that holds folders with names like `checkpoint-500`."""
    model: Text | None = None
    """Or a Hugging Face model's name, with `revisions`."""
    revisions: Annotated[list[Text], Field(min_length=1, max_length=500)] | None = None
    """Commits, branches or tags. One with no step in its name can be given one, as in `main=143000`."""
    pairs: Text | Annotated[list[Text], Field(max_length=200)] | None = None
    """The id of an uploaded file of minimal pairs, or several."""
    language: Text | None = None
    """By default the treebank's own, as are `licence` and `credit`."""
    licence: Text | None = None
    credit: Text | None = None

    @model_validator(mode="after")
    def _names_checkpoints(self) -> Self:
        """It asks nothing of the disk, since a stored order must stay readable after its run is gone."""
        given = (self.run is not None, self.model is not None, self.revisions is not None)
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("Give either `run`, or `model` together with `revisions`")
        if self.pairs_limit and not self.pairs:
            raise ValueError("`pairs_limit` was given without `pairs`. Name a file of pairs too")
        return self

    @property
    def subject(self) -> ModelSource:
        return self.source_of(subject_name(self.run, self.model, self.revisions))

    @property
    def needs(self) -> Needs:
        named = self.source_of(str(self.run or self.model))
        return Needs(treebanks=self.treebank_ids, pair_files=listed(self.pairs or ()), models=(named,))

    def perform(self, context: Context) -> Sweep:
        settings = context.settings
        subject = self.subject
        treebank = TreebankStore(settings).get(self.treebank_ids[0])
        chosen = self.model_dump(include=set(SweepOptions.model_fields))
        chosen |= {name: chosen[name] or getattr(treebank, name) for name in ("language", "licence", "credit")}
        paradigms = named_apart([PairFileStore(settings).read(each) for each in listed(self.pairs or ())])
        material = Material(*self.read_parts(settings), paradigms, SweepOptions(**chosen))

        digest = hashlib.sha256(json.dumps(conditions(subject, material, settings)).encode()).hexdigest()
        sweep_id = f"{free_id(PurePath(subject.name).name[:_LONGEST_STEM], (), 'sweep')}-{digest[:8]}"

        def probe_folder(checkpoint: str) -> Path:
            return catalog.user_probes(settings.home) / f"{sweep_id}-{free_id(checkpoint, (), 'checkpoint')}"

        checkpoints = find_checkpoints(subject, self.revisions)
        return run_sweep(subject, checkpoints, material, user_sweeps(settings.home) / sweep_id, probe_folder, context)
