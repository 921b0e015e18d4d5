"""The released surface. A release may add to these lists, at their ends, and never take away."""

import inspect
import logging

import pytest

import pan_profiler
from pan_profiler.cli import main
from tests.helpers import EXAMPLES, run, run_json
from tests.invented import write

TWEETS, QUERIES = EXAMPLES / "tweets", EXAMPLES / "queries"

SIGNATURES = {
    "load": "path=None, *, method=None, device='auto'",
    "train": "corpus, output, *, method='stack', preset='default', settings=None, truth=None, "
    "traits=(), embeddings=None, seed=0, jobs=1, device='auto', balanced=False",
    "evaluate": "predictions, truth, *, by=None",
    "shares": "corpus, model=None, *, by=None, traits=(), truth=None, min_texts=1, jobs=1",
    "Model": "path, method=None, device='auto'",
    "Model.profile": "self, texts, lang=None, *, min_texts=1",
    "Model.profile_corpus": "self, corpus, *, keep=(), min_texts=1",
    "Model.predict": "self, table, *, keep=(), min_texts=1",
    "Model.write_run": "self, corpus, output=None, *, scores=None, jobs=1, keep=(), min_texts=1",
    "Prediction": "id, lang, labels, probabilities=<factory>, n_texts=0, flag='', "
    "intervals=<factory>, columns=<factory>",
    "ProfilerClassifier": "method='stack', *, preset='default', settings=None, embeddings=None, "
    "seed=0, jobs=1, device='auto', balanced=False",
    "ProfilerClassifier.fit": "self, X, y",
    "ProfilerClassifier.predict": "self, X",
    "ProfilerClassifier.predict_proba": "self, X",
}
READING_KEYWORDS = "lang edition encoding user_column query_column time_column time_format"
READING_KEYWORDS += " text_column genre keep_retweets"

READING = "--lang --edition --encoding --user-column --query-column --time-column --time-format"
READING += " --text-column --genre --keep-retweets"
TRAINING = "-i --input --method --preset --set --embeddings --tokenizer --seed --truth --trait"
TRAINING += " --balanced"
OPTIONS = {
    "predict": "-i -c --input -o --output -m -r --model --method --scores --resume --jobs --device "
    f"--scheduler --keep --min-texts {READING}",
    "train": f"{TRAINING} -o --output --cache --jobs --device {READING}",
    "evaluate": f"-i --input -t --truth -o --output --report --json --by --unique-keys {READING}",
    "crossval": f"{TRAINING} --folds --split --repeats --train-ratio --sweep --cache --no-cache "
    f"--json --jobs --device --scheduler --scores --report {READING}",
    "compare": f"-t --truth --json {READING}",
    "explain": f"-i --input -o --output -m -r --model --method --author {READING}",
    "validate": f"-i --input --predictions --truth --json {READING}",
    "info": "--settings",
    "shares": "-i --input -m --model --method --by --trait --truth --min-texts --report --json "
    f"--jobs --device --scheduler {READING}",
    "markers": "-i --input -m --model --method --truth --trait --top --min-texts --json --jobs "
    f"--device {READING}",
}


def public(path):
    value = pan_profiler
    for name in path.split("."):
        value = getattr(value, name)
    return value


def assert_starts_with(mapping, keys):
    assert list(mapping)[: len(keys.split())] == keys.split()


def test_every_public_name_is_pinned_and_documented():
    assert set(pan_profiler.__all__) == {n.split(".")[0] for n in SIGNATURES} | {"ProfilerError"}
    assert all(inspect.getdoc(public(name)) for name in [*SIGNATURES, "ProfilerError"])
    assert issubclass(pan_profiler.ProfilerError, Exception)
    assert pan_profiler.__version__ in run("--version").stdout


@pytest.mark.parametrize("name", SIGNATURES)
def test_parameters(name):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(public(name)).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD
    ]
    assert str(inspect.Signature(parameters)) == f"({SIGNATURES[name]})"


def test_the_reading_keywords_and_the_results_attributes(tmp_path):
    reading = dict.fromkeys(READING_KEYWORDS.split()) | {"lang": "en", "encoding": "utf-8"}
    model = pan_profiler.train(TWEETS, tmp_path / "m", **reading)
    assert (model.path, model.languages) == (tmp_path / "m", ["en"])
    assert next(model.profile_corpus(TWEETS, **reading)).lang == "en"
    assert model.write_run(TWEETS, tmp_path / "run", **reading) == []
    result = pan_profiler.evaluate(tmp_path / "run", TWEETS, **reading)
    assert (result.edition, result.mean, result.ranking, result.warnings) == (2017, 1, 0.25, [])
    assert result.languages["en"].measures["joint"] == 1
    assert result.languages["en"].confusion["gender"]["male"] == {"female": 0, "male": 6}
    assert not logging.getLogger("pan_profiler").handlers


@pytest.mark.parametrize("command", main.commands)
def test_options(command):
    spellings = {o for option in main.commands[command].params for o in option.opts if o[0] == "-"}
    assert spellings >= {*OPTIONS[command].split(), "--verbose"}


def test_exit_statuses(corpus, model, tmp_path, monkeypatch):
    command = ("predict", "-i", corpus, "-m", model, "-o", tmp_path / "run")
    run(*command, status=0)
    run("predict", "-i", tmp_path / "absent", "-o", tmp_path / "run", status=1)
    run("predict", "-i", corpus, status=2)
    write(corpus / "en" / "broken.xml", "\0")
    run(*command, status=3)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(type(tmp_path), "write_bytes", interrupt)
    run(*command, status=130)


def test_the_json_of_evaluate_and_compare(corpus, model, tmp_path):
    run("predict", "-i", corpus, "-m", model, "-o", (predicted := tmp_path / "run"))
    result = run_json("evaluate", "-i", predicted, "-t", corpus)
    assert_starts_with(result, "edition languages ranking ranking_rule mean official warnings")
    assert_starts_with(result["languages"]["en"], "authors predicted measures confusion")
    measures = ["gender", "variety", "joint", "gender macro-F", "variety macro-F"]
    assert list(result["languages"]["en"]["measures"])[:5] == measures

    compared = run_json("compare", "-t", corpus, predicted, predicted)
    assert (list(compared), list(compared["en"])[:5]) == (["en", "all"], measures)
    for gap in (compared["en"]["joint"], compared["all"]["ranking"]):
        assert_starts_with(gap, "a b difference interval p")


def test_the_json_of_validate():
    result = run_json("validate", "-i", QUERIES)
    assert_starts_with(result, "kind edition languages errors warnings accepted")
    assert_starts_with(result["languages"]["und"], "authors labelled texts traits")
    assert_starts_with(result["languages"]["und"]["texts"], "least median most")


def test_the_json_of_crossval():
    result = run_json("crossval", "-i", QUERIES, "--folds", 2, "--jobs", 1)
    assert_starts_with(result, "design seed results notes failures")
    assert_starts_with(result["design"], "folds repeats ratios test_share")
    (row,) = result["results"]
    assert_starts_with(row, "lang system train_ratio measures errors calibration_error confusion")
    assert_starts_with(row["measures"]["gender"], "mean deviation runs p")


def test_the_json_of_shares_is_what_the_function_returns(corpus, model):
    rows = run_json("shares", "-i", corpus, "-m", model)
    assert_starts_with(rows[0], "group trait class share low high counted authors")
    assert pan_profiler.shares(corpus, model) == rows
