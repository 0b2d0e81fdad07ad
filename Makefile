PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --constraint constraints.txt
# Whole files go to the workers, in the order that tests/conftest.py gives them.
IN_PARALLEL := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install run test test-quick check-install lint api-types examples docs bench probes multilingual sweep

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

# Only the checks need Node.js: for the scripts' linter and type check, and for axe-core.
node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

run: install
	$(BIN)/ipbp serve $(ARGS)

test: .venv/installed-dev node_modules/installed
	$(BIN)/pytest $(IN_PARALLEL) $(ARGS)

# The tests that need no network and no browser, less the slow ones.
test-quick: .venv/installed-dev
	HF_HUB_OFFLINE=1 $(BIN)/pytest $(IN_PARALLEL) -m 'not (real_model or browser or slow)' $(ARGS)

# Installs a wheel, and the last commit by its git address, each in a new environment, and opens them in Chromium.
check-install: .venv/installed-dev
	$(BIN)/pytest --no-skips tests/dashboard/check_installation.py $(ARGS)

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docs/generate.py
	$(BIN)/lint-imports
	npm run lint

# Regenerates the dashboard's types from the server's OpenAPI document. Run it after any change to a schema.
api-types: .venv/installed-dev
	$(BIN)/python frontend/generate_api_types.py

# Stores what each bundled probe makes of the first screen's sentence. Run it after a refit.
examples: install
	$(BIN)/python frontend/generate_examples.py

# Writes the manual's results and reference again. Run it after any change to an option, a route or a bundled probe.
docs: .venv/installed-dev
	$(BIN)/python docs/generate.py

# Measures the table of speeds in docs/results.md. It needs Chromium and a quiet machine. MINICONS may be the Python of
# another environment that has minicons.
bench: .venv/installed-dev
	$(if $(and $(EWT),$(BLIMP)),,$(error Name the folders: make bench EWT=... BLIMP=...))
	$(BIN)/python benchmarks/run.py $(EWT)/en_ewt-ud-train.conllu $(EWT)/en_ewt-ud-dev.conllu $(BLIMP) \
		$(if $(MINICONS),--minicons $(MINICONS)) $(ARGS)

# Refits the bundled probes and reruns their studies. EWT is a folder with the files of UD_English-EWT 2.16, and GUM
# one with UD_English-GUM's, BLIMP one with BLiMP's JSON Lines, and UD one with a file of each of TREEBANKS: the one
# that ipbp_core/bundled/LICENSE.md names.
SPLITS = $(EWT)/en_ewt-ud-train.conllu --eval $(EWT)/en_ewt-ud-dev.conllu
CONTROLS = $(BIN)/ipbp study controls --train $(SPLITS) --coref $(GUM)/en_gum-ud-dev.conllu --no-treebank-samples
USE = $(BIN)/ipbp study use --train $(EWT)/en_ewt-ud-train.conllu
PAIRS = $(BIN)/ipbp study pairs --size 5 --size 10 --size 20 --replace \
	$(BLIMP)/distractor_agreement_relational_noun.jsonl --label nsubj
MORE_PAIRS = $(BLIMP)/determiner_noun_agreement_with_adjective_1.jsonl --label det \
	$(BLIMP)/anaphor_number_agreement.jsonl --label nsubj
FEW = IPBP_PRECISION=float32 $(BIN)/ipbp study sufficient $(EWT)/en_ewt-ud-dev.conllu
FIT = $(BIN)/ipbp fit $(SPLITS) --precision auto --overwrite --controls --language English --licence 'CC BY-SA 4.0' \
	--credit 'UD_English-EWT 2.16, by Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and others'
BASELINES = $(BIN)/ipbp study baselines --train $(EWT)/en_ewt-ud-train.conllu
PREFIXES = $(BIN)/ipbp study prefixes $(SPLITS) --control-limit 600 --precision auto --replace
SMOL = HuggingFaceTB/SmolLM2-135M-Instruct
probes: install multilingual
	$(if $(and $(EWT),$(GUM),$(BLIMP),$(UD)),,$(error Name the folders: make probes EWT=... GUM=... BLIMP=... UD=...))
	for model in roberta-base bert-base-uncased gpt2; do \
		$(FIT) --model $$model --control-limit 3000 --out ipbp_core/bundled/$$model \
		&& $(BASELINES) --eval $(EWT)/en_ewt-ud-dev.conllu --model $$model --limit 3000 --attach ipbp_core/bundled/$$model \
		&& $(FEW) --probe $$model --attach ipbp_core/bundled/$$model \
		|| exit 1; \
	done
	$(FIT) --model $(SMOL) --limit 6000 --control-limit 1500 --out ipbp_core/bundled/smollm2-135m
	awk -v RS= -v ORS='\n\n' 'NR % 4 == 0' $(EWT)/en_ewt-ud-dev.conllu > build/en_ewt-ud-dev4.conllu
	$(BASELINES) --eval build/en_ewt-ud-dev4.conllu --model $(SMOL) --limit 1000 --attach ipbp_core/bundled/smollm2-135m
	$(CONTROLS) --model roberta-base --limit 1000 --attach ipbp_core/bundled/roberta-base
	$(CONTROLS) --model bert-base-uncased --limit 500 --attach ipbp_core/bundled/bert-base-uncased
	$(USE) --model gpt2 --limit 1000 --attach ipbp_core/bundled/gpt2
	$(USE) --model bert-base-uncased --limit 1000 --attach ipbp_core/bundled/bert-base-uncased
	$(USE) --model roberta-base --limit 1000 --checks 8 --attach ipbp_core/bundled/roberta-base
	$(USE) --model $(SMOL) --limit 300 --checks 6 --attach ipbp_core/bundled/smollm2-135m
	$(PAIRS) $(MORE_PAIRS) --probe gpt2 --limit 200 --attach ipbp_core/bundled/gpt2
	$(PAIRS) $(MORE_PAIRS) --probe bert-base-uncased --limit 80 --attach ipbp_core/bundled/bert-base-uncased
	$(PAIRS) --probe smollm2-135m --limit 200 --attach ipbp_core/bundled/smollm2-135m
	$(PREFIXES) --limit 4000 --attach ipbp_core/bundled/gpt2
	$(PREFIXES) --limit 3000 --attach ipbp_core/bundled/smollm2-135m
	$(MAKE) examples

# Fits the multilingual probe on EWT's train file and on the first four fifths of each other treebank's one file, and
# scores it on EWT's dev file and the last fifths. With LEAVE_OUT=fi_tdt it is fitted without that one, into build/.
TREEBANKS = am_att ar_pud cs_cac cy_ccg da_ddt de_gsd el_gud es_gsd fa_perdt fi_tdt fr_gsd ga_idt he_iahltwiki \
	hi_pud hr_set hy_armtdp id_gsd is_modern it_markit ja_gsd jv_csui ka_glc kk_ktb ko_gsd lt_alksnis nl_alpino \
	pl_pud pt_porttinari ro_rrt ru_gsd sk_snk sv_talbanken te_mtg th_tud tr_boun ug_udt uk_parlamint vi_vtb zh_gsd \
	zh_gsdsimp
MULTILINGUAL = $(BIN)/ipbp fit $(EWT)/en_ewt-ud-train.conllu \
	$(patsubst %,build/%-ud-first.conllu,$(filter-out $(LEAVE_OUT),$(TREEBANKS))) \
	--model xlm-roberta-base --words-each 10000 --precision auto --overwrite
multilingual: install
	$(if $(and $(EWT),$(UD)),,$(error Name the folders: make multilingual EWT=... UD=...))
	mkdir -p build
	for name in $(TREEBANKS); do \
		awk -v RS= -v ORS='\n\n' -v to=build/$$name-ud- \
			'NR == FNR { n++; next } { print > (to (FNR <= int(n * 4 / 5) ? "first" : "last") ".conllu") }' \
			$(UD)/$$name-ud-*.conllu $(UD)/$$name-ud-*.conllu || exit 1; \
	done
ifdef LEAVE_OUT
	$(MULTILINGUAL) --eval build/$(LEAVE_OUT)-ud-last.conllu --out build/without-$(LEAVE_OUT)
else
	$(MULTILINGUAL) --eval $(EWT)/en_ewt-ud-dev.conllu $(patsubst %,--eval build/%-ud-last.conllu,$(TREEBANKS)) \
		--controls --control-limit 2000 --licence 'CC BY-SA 4.0' --out ipbp_core/bundled/xlm-roberta-base \
		--credit 'Forty-one Universal Dependencies treebanks, whose annotators are named in the LICENSE.md of the bundled probes'
endif

# Tunes distilgpt2 on shuffled words, sweeps that run, and bundles what the Training page needs of it.
SWEEP = distilgpt2-shuffled-words
sweep: install
	$(if $(and $(EWT),$(BLIMP)),,$(error Name the folders: make sweep EWT=... BLIMP=...))
	$(BIN)/python examples/tune_on_shuffled_words.py $(EWT)/en_ewt-ud-train.conllu build/shuffled-run
	$(BIN)/ipbp sweep $(EWT)/en_ewt-ud-dev.conllu --split 0.25 --run build/shuffled-run --out build/$(SWEEP) --controls \
		--pairs-limit 300 --pairs $(BLIMP)/distractor_agreement_relational_noun.jsonl \
		--pairs $(BLIMP)/determiner_noun_agreement_with_adjective_1.jsonl --pairs $(BLIMP)/anaphor_number_agreement.jsonl \
		--language English --licence 'CC BY-SA 4.0' \
		--credit 'UD_English-EWT 2.16, by Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and others'
	cd build && cp --parents $(SWEEP)/checkpoints/*/information.safetensors ../ipbp_core/bundled_sweeps
	sed 's|$(CURDIR)/build/||g' build/$(SWEEP)/sweep.json > ipbp_core/bundled_sweeps/$(SWEEP)/sweep.json
