PYTHON ?= python3
VENV ?= .venv
DATA ?= data
CACHE ?= build/cache
LOG ?= $(DATA)/blog-log

BIN := $(VENV)/bin
PROFILER := $(BIN)/pan-profiler
# Not every platform has torch.
DEMO_METHOD = $(shell $(BIN)/python -m pip show --quiet torch 2>/dev/null && echo hura || echo stack)
LANGUAGE_MODELS := model-ar model-en model-es

.PHONY: demo test lint site image models $(LANGUAGE_MODELS) model-general model-detector model-profiles benchmarks reproduce-dan reproduce-hura

$(VENV)/.runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

LABELLED := -i examples/forums/posts.csv -m general --truth examples/forums/sheet.csv

demo: $(VENV)/.runtime
	mkdir -p build/demo
	$(PROFILER) predict -i examples/posts.csv -m general --scores build/demo/users.csv
	$(PROFILER) sample -i examples/forums/posts.csv -n 100 --by forum --trait gender -o build/demo/sheet.xlsx
	$(PROFILER) shares $(LABELLED) --by forum --trait gender --report build/demo/shares.html
	$(PROFILER) regress $(LABELLED) --formula "likes ~ gender + region" --figure build/demo/effects.svg
	$(PROFILER) predict -i examples/tweets -o build/demo/tweets --scores build/demo/tweets.csv
	$(PROFILER) evaluate -i build/demo/tweets -t examples/tweets --report build/demo/report.html
	$(PROFILER) train -i examples/queries -o build/demo/model --method $(DEMO_METHOD) --lang en --jobs 1
	$(PROFILER) predict -i examples/queries -m build/demo/model --scores build/demo/queries.csv
	$(PROFILER) explain -i examples/queries -m build/demo/model -o build/demo/explanation.html

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile

site: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

image:
	.ci/image

models: model-detector $(LANGUAGE_MODELS) model-general

# One thread, because only then does fastText repeat itself. A language's embeddings use no labels
# and are most of its size, so they are kept if they are there. Delete its folder to train them too.
$(LANGUAGE_MODELS): model-%: $(VENV)/.runtime
	$(PROFILER) train -i $(DATA)/pan17/$* -o models --method stack+hura --method dan --jobs 1 \
		--cache $(CACHE) $(addprefix --embeddings ,$(wildcard models/$*/embeddings-*))

# What a model says of its training text, fitted again. The default model's weights stay as they are.
model-profiles: $(VENV)/.runtime
	$(BIN)/python -m recipes.profiles $(DATA)/pan17 models

# Habits differ more between its corpora than between its classes.
GENERAL := -o models/general --trait gender --trait variety --trait age:number --set habits=false --jobs 1

model-general: $(VENV)/.runtime
	$(BIN)/python -m recipes.people $(DATA) $(CACHE)/people
	$(PROFILER) train $(GENERAL) --lang en --set kept_features=600000 \
		-i $(DATA)/pan17/en -i $(DATA)/pan15/en -i $(CACHE)/people/pan19-en.csv \
		-i $(CACHE)/people/accounts.csv -i $(DATA)/pan14/english-reviews \
		-i $(DATA)/pan14/english-blogs -i $(DATA)/blogs/posts.csv -i $(DATA)/genres/essays.csv \
		-i $(CACHE)/people/moments.csv -i $(DATA)/more-genres/negotiations.csv \
		-i $(DATA)/more-genres/shops.csv
	$(PROFILER) train $(GENERAL) --lang es \
		-i $(DATA)/pan17/es -i $(DATA)/pan15/es -i $(CACHE)/people/pan19-es.csv \
		-i $(DATA)/more-genres/parliament.csv

model-detector: $(VENV)/.runtime
	$(BIN)/python -m recipes.detector $(DATA) models

benchmarks: $(VENV)/.dev
	$(BIN)/python -m benchmarks --data $(DATA) --cache $(CACHE) $(ARGS)

reproduce-dan: $(VENV)/.dev
	$(BIN)/python -m reproduce.dan $(DATA)/pan17 --cache $(CACHE) $(if $(TEST),--test $(TEST)) $(ARGS)

reproduce-hura: $(VENV)/.dev
	$(BIN)/python -m reproduce.hura $(LOG) --cache $(CACHE) $(ARGS)
