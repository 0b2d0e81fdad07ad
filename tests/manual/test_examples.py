"""The manual's own examples, which hold the public interface."""

import shutil

import pytest

from tests import agreement, grammar, ud
from tests.adapters import lora, save_adapter
from tests.hub import hub
from tests.manual.pages import PAGES, ROOT, blocks
from tests.manual.reader import Reader
from tests.references import save_language_model
from tests.servers import serving

README, TUTORIAL, HOW_TO = ROOT / "README.md", ROOT / "docs" / "tutorial.md", ROOT / "docs" / "how-to.md"
OTHERS = [page for page in PAGES if page not in (README, TUTORIAL, HOW_TO) and blocks(page)]


@pytest.fixture
def folder(tmp_path, monkeypatch, pairs_file):
    """The reader's folder, with generated files under the names that the examples use."""
    files = {
        "train.conllu": grammar.conllu([grammar.DERIVED, *grammar.sentences(40)]),
        "dev.conllu": grammar.conllu(grammar.sentences(10, seed=1)),
        "features.conllu": agreement.PLAIN,
        "treebank.conllu": grammar.conllu(grammar.sentences(120)),
        "stimuli.txt": "".join(f"The [{x}] {y} the [hen].\n" for x in grammar.NOUNS for y in grammar.VERBS),
        "stimuli.csv": "item,condition,sentence\n1,short,The fox saw a hen.\n1,long,The old fox saw a hen.\n",
        "titles.txt": "The old fox\nA hen near the river\n",
        "novel.txt": "The old fox saw a hen. The owl chased the pilot.\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    shutil.copy(pairs_file, tmp_path / "agreement.jsonl")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPBP_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.fixture
def stand_ins(folder, monkeypatch):
    """Tiny models and a toy treebank, served on loopback under the names that the examples use."""
    early, late = (save_language_model(folder / "my-run" / f"checkpoint-{n}", "gpt2", seed=n) for n in (0, 100))
    with hub(late, folder / "cache") as models, ud.repositories(folder / "github") as (treebanks, _):
        (folder / "github" / ud.NAME).rename(folder / "github" / "UD_English-EWT")
        models.publish("distilbert/distilgpt2", late, "main")
        models.publish("EleutherAI/pythia-70m", early, "step1000")
        models.publish("EleutherAI/pythia-70m", late, "main")
        models.take_requests_of_this_process(monkeypatch)
        for name, value in (models.environment | treebanks).items():
            monkeypatch.setenv(name, value)
        save_adapter(folder / "lora" / "checkpoint-500", late, lora("c_attn"))
        yield


@pytest.mark.slow
@pytest.mark.usefixtures("stand_ins")
def test_the_how_tos_and_the_further_examples(folder):
    with serving(folder / "home", "--api-only", preload=False) as server:
        reader = Reader(server)
        reader.follow(HOW_TO)
        reader.follow(ROOT / "tests" / "manual" / "further-examples.md")


@pytest.mark.real_model
def test_the_readme(real_probe):
    for name in ("roberta-base", "xlm-roberta-base"):
        real_probe(name)
    Reader().follow(README)


@pytest.mark.real_model
def test_the_tutorial_gives_the_figures_that_it_shows(real_probe):
    real_probe("gpt2")
    Reader().follow(TUTORIAL)


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.name)
def test_another_page(page):
    Reader().follow(page)


@pytest.mark.parametrize(
    ("language", "example"),
    [
        ("sh", "ipbp probes --no-such-option"),
        ("sh", "ipbp serve --no-such-option"),
        ("sh", "IPBP_NO_SUCH_SETTING=1 ipbp serve"),
        ("sh", "make no-such-target"),
        ("sh", "no-such-program"),
        ("python", "from ipbp_core import no_such_name"),
        ("pycon", ">>> 1 + 1\n3"),
    ],
)
def test_a_wrong_example_fails(tmp_path, language, example):
    page = tmp_path / "page.md"
    page.write_text(f"```{language}\n{example}\n```\n")
    with pytest.raises(Exception, match=r"no.such|NO_SUCH|Expected:\s+3"):
        Reader().follow(page)
