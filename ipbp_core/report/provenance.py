"""Where a probe came from, in enough detail to fit it again."""

from ipbp_core.errors import counted
from ipbp_core.record import ProbeRecord, TreebankRecord
from ipbp_core.studies.result import settings_text


def facts_of(record: ProbeRecord) -> dict[str, str]:
    """What the record does not know is left out."""
    model = record.model
    adapter = model.adapter
    facts = {
        "Model": model.name,
        "Revision": model.revision,
        "Architecture": f"{model.architecture}, {'causal' if model.causal else 'bidirectional'}, with "
        f"{counted(model.layers, 'layer')} of {counted(model.heads, 'head')}",
        "Adapter": adapter and f"{adapter.method}, merged into {adapter.base.in_full}. SHA-256 {adapter.checksum}",
        "Tokenizer": model.tokenizer and model.tokenizer.in_full,
        "Fitted on": _treebank(record.treebank),
        "Scored on": record.held_out and _treebank(record.held_out.treebank),
        "Language": record.language or ", ".join(record.languages),
        "Credit": record.credit,
        "Licence": record.licence,
        "Settings": settings_text(record.settings),
        "Fitted with": f"IPBP {record.package_version}",
    }
    return {name: str(value) for name, value in facts.items() if value}


def _treebank(treebank: TreebankRecord) -> str:
    return (
        f"{treebank.name}: {counted(treebank.sentences, 'sentence')} with {counted(treebank.words, 'word')}, and "
        f"{treebank.skipped:,} skipped. SHA-256 {treebank.checksum}"
    )
