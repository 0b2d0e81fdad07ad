"""The half of `Probe` that needs no model, and so no torch."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Self

from ipbp_core.analysis import depth, heads
from ipbp_core.analysis.comparison.assembling import compare
from ipbp_core.analysis.comparison.result import Comparison
from ipbp_core.analysis.head_profile import HeadProfile, head_profile
from ipbp_core.analysis.overview import Overview, survey
from ipbp_core.analysis.use import ReadAgainstUsed, misfit, read_against_used
from ipbp_core.compute.context import Context
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.given import Words
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.treebank import PathLike
from ipbp_core.declaration import with_keywords
from ipbp_core.errors import NotFoundError, ProbeError
from ipbp_core.head_ids import Head, HeadLike
from ipbp_core.languages import stated_language
from ipbp_core.models.source import ModelSource, probes_source
from ipbp_core.names import DEFAULT_PROBE, PrecisionName
from ipbp_core.options import (
    CompareOptions,
    HeadOptions,
    InformationOptions,
    LoadOptions,
    MapOptions,
    ModelOptions,
    MovedModelOptions,
    OverviewOptions,
    TextOptions,
)
from ipbp_core.record import ProbeRecord
from ipbp_core.settings import Settings
from ipbp_core.store import catalog, codec
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.result import ControlStudy
from ipbp_core.studies.pairs.result import PairsStudy
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.stored import read_study, save_probe, with_study
from ipbp_core.studies.sufficient.result import SufficientStudy
from ipbp_core.studies.table import STUDIES, study_named
from ipbp_core.studies.use.result import UseStudy
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.tabular import Rows, Tabular
from ipbp_core.text.sentences import Languages, sentences_in, sentences_of

if TYPE_CHECKING:
    from ipbp_core.inference.reading import Trees
    from ipbp_core.inference.runtime import Runtime


class StoredProbe(Tabular):
    def __init__(
        self,
        probe_id: str,
        data: ProbeData,
        context: Context,
        source: ModelSource | None = None,
        precision: PrecisionName | None = None,
    ) -> None:
        self.id = probe_id
        self._data = data
        self._context = context
        self._settings = context.settings
        self._source = source or ModelSource.recorded(data.record.model)
        self._precision = precision
        self._lock = RLock()
        self._runtimes: list[Runtime] = []
        """It has one once a model has been needed. A copy of the probe shares it."""
        self._prefixes: Trees | None = None

    def __repr__(self) -> str:
        applied = f", applied to {self._source.name}" if self.is_applied else ""
        return f"<Probe {self.id}: {self.record.model.name} on {self.record.treebank.name}{applied}>"

    def _rows(self) -> Rows:
        return self.record._rows()

    def _notes(self) -> Sequence[str]:
        return self.record._notes()

    @property
    def record(self) -> ProbeRecord:
        """Provenance, labels, held-out scores and controls."""
        return self._data.record

    @property
    def is_applied(self) -> bool:
        """Whether it reads another checkpoint than the one that it was fitted on."""
        return self._source.other_weights

    @property
    def fit_id(self) -> str | None:
        """What tells this fit from any other, whatever its name and its studies. It is None until it is saved."""
        return self._data.fit_id

    @classmethod
    @with_keywords()
    def load(cls, probe: PathLike = DEFAULT_PROBE, *, options: LoadOptions) -> Self:
        """Open a probe by id, folder or `.zip` archive. Name its model, tokenizer or base only if that has moved."""
        settings = options.settings or Settings.read()
        probe_id, folder = catalog.locate(probe, settings.home)
        data = codec.read(folder, settings)
        source = probes_source(data.record.model, **MovedModelOptions.among(options))
        return cls(probe_id, data, Context.of(settings, options.device), source, options.precision)

    @with_keywords("model")
    def apply_to(self, options: ModelOptions) -> Self:
        """This probe, frozen, reading another checkpoint of its architecture.

        Every result for which it runs that checkpoint names it in `applied_to`. The stored tables, such as mutual
        information, remain those of the model that the probe was fitted on.
        """
        other = options.source().under_probe_of(self.record.model)
        return type(self)(self.id, self._data, self._context, other, self._precision)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the probe's folder, or one archive if the name ends in `.zip`. The name becomes the probe's id.

        It is written whole or not at all, and what holds anything but a probe is never replaced. Of a probe that is
        overwritten, the studies that still hold stay attached, and the others are set aside in its folder.
        """
        path = Path(path).expanduser()
        with self._lock:
            self._data = save_probe(self._data, path, (each.result for each in STUDIES.values()), overwrite=overwrite)
        self.id = catalog.locate(path, self._settings.home)[0]

    @with_keywords("measure")
    def mutual_information(self, options: InformationOptions) -> heads.MutualInformation:
        """How much each head's score tells about each label."""
        return heads.mutual_information(
            self.id,
            self._data,
            options.measure,
            options.orientation,
            normalized=options.normalized,
            treebank=options.treebank,
        )

    @with_keywords()
    def density(self, layer: int, head: int, label: str, options: MapOptions) -> heads.Density:
        """One head's score densities for a label and for everything else, and the label's posterior."""
        return heads.density(self._data, layer, head, label, options.orientation)

    @with_keywords()
    def head(self, layer: int | HeadLike, head: int | None = None, *, options: HeadOptions) -> HeadProfile:
        """One head's labels, its use, where its attention goes, the heads most like it, and a sentence on it.

        Name it as `head(7, 9)` or as `head("7.9")`.
        """
        named = Head.read(layer if head is None else (layer, head))
        use = self._use_or_why_not()
        return head_profile(self.id, self._data, named, options.orientation, use, treebank=options.treebank)

    @with_keywords("measure")
    def overview(self, options: OverviewOptions) -> Overview:
        """Which heads stand out in `mutual_information`, for which common labels, and whether the model uses them."""
        use = self._use_or_why_not()
        return survey(self.id, self._data, options.measure, options.orientation, options.treebank, use)

    def _use_or_why_not(self) -> UseStudy | str:
        try:
            use = self.use_study()
        except (NotFoundError, ProbeError) as error:
            return str(error)
        return misfit(use, self.record) or use

    @with_keywords()
    def depth(self, options: MapOptions) -> depth.Depth:
        """Each label's depth in the tree against the layer that it is read from."""
        return depth.depth_of(self._data, options.orientation)

    @with_keywords()
    def read_against_used(self, options: MapOptions) -> ReadAgainstUsed:
        """How far each label's `binary` information agrees, over the heads, with the attached use map."""
        information = self.mutual_information("binary", normalized=False, orientation=options.orientation)
        return read_against_used(self.record, information, self.use_study())

    def attach(self, study: StudyResult, *, replace: bool = False) -> None:
        """Keep a study of this probe's model with the probe, in place of any of its kind. `save` stores it.

        Only with `replace` does it take the place of one that rests on more sentences.
        """
        with self._lock:
            self._data = with_study(self._data, study, replace=replace)
            self._prefixes = None

    def attached(self, name: str) -> StudyResult:
        """The attached result of a study."""
        return read_study(study_named(name).result, self._data, self.id)

    def baseline_study(self) -> BaselineStudy:
        """The attached result of the study `baselines`."""
        return read_study(BaselineStudy, self._data, self.id)

    def control_study(self) -> ControlStudy:
        """The attached result of the study `controls`."""
        return read_study(ControlStudy, self._data, self.id)

    def use_study(self) -> UseStudy:
        """The attached result of the study `use`."""
        return read_study(UseStudy, self._data, self.id)

    def pairs_study(self) -> PairsStudy:
        """The attached result of the study `pairs`."""
        return read_study(PairsStudy, self._data, self.id)

    def sufficient_study(self) -> SufficientStudy:
        """The attached result of the study `sufficient`."""
        return read_study(SufficientStudy, self._data, self.id)

    @with_keywords()
    def sentences(
        self, text: str | Words | Iterable[Words] | TextFile, most: int | None = None, *, options: TextOptions
    ) -> list[Sentence]:
        """The first half of `parse`: the sentences and words of a text, or an error if there are over `most`."""
        languages = self._languages(options.language)
        if isinstance(text, TextFile):
            return sentences_in(text, self._settings, options.split, languages)
        return sentences_of(text, self._settings, options.split, most, languages)

    def _languages(self, stated: str | None) -> Languages:
        own = self.record.languages
        return Languages(own, self._data.conventions, stated_language(stated, own))

    @with_keywords()
    def compare(self, other: "StoredProbe", options: CompareOptions) -> Comparison:
        """`compare_probes` for two. Its table is `other` less this one by head, or for unrelated models by depth."""
        found = compare_probes([self, other], **dict(options))
        return found if options.table else found.as_change()


@with_keywords()
def compare_probes(probes: Iterable[StoredProbe | PathLike], options: CompareOptions) -> Comparison:
    """Two or more probes of any architectures side by side: their maps, best heads and accuracy.

    Each is a `Probe`, or what `Probe.load` takes. Models that share an origin are also compared head by head.
    """
    listed = [probes] if isinstance(probes, str | Path | StoredProbe) else probes
    opened = (each if isinstance(each, StoredProbe) else StoredProbe.load(each, device="cpu") for each in listed)
    return compare([(each.id, each._data) for each in opened], options)
