"""The released surface, compared exactly, so that no name is added or lost by accident."""

import inspect
import logging

import pytest

import pan_profiler
from pan_profiler.api.arguments import Reading
from pan_profiler.cli import main
from tests.helpers import EXAMPLES, run, run_json
from tests.invented import write

TWEETS, QUERIES = EXAMPLES / "tweets", EXAMPLES / "queries"

SIGNATURES = {
    "Model": "path, method=None, device='auto'",
    "Prediction": "id, lang, labels, probabilities=<factory>, n_texts=0, flag='', "
    "intervals=<factory>, columns=<factory>, not_a_person=None",
    "ProfilerClassifier": "method='stack', *, preset='default', settings=None, embeddings=None, "
    "seed=0, jobs=1, device='auto', balanced=False",
    "cache": "folder=None, *, clear=False",
    "compare": "runs, truth, **reading",
    "crossval": "corpus, *, method='stack', preset='default', settings=None, sweep=None, "
    "truth=None, traits=(), balanced=False, embeddings=None, folds=None, split=None, repeats=1, "
    "train_ratio=1.0, seed=0, scores=None, force=False, cache=None, no_cache=False, jobs=1, "
    "device='auto', scheduler=None, **reading",
    "evaluate": "predictions, truth, *, by=None, output=None, unique_keys=False, force=False, "
    "**reading",
    "explain": "corpus, model=None, *, method=None, authors=(), **reading",
    "info": "model=None, *, settings=False",
    "load": "path=None, *, method=None, device='auto'",
    "markers": "corpus, model=None, *, method=None, truth=None, traits=(), top=20, min_texts=1, "
    "jobs=1, device=None, **reading",
    "regress": "corpus=None, model=None, *, formula, truth=None, family=None, method=None, "
    "min_texts=1, jobs=1, device=None, scheduler=None, predictions=None, weight=None, "
    "output=None, force=False, **reading",
    "sample": "corpus, n=None, output=None, *, by=None, per=None, traits=(), model=None, seed=0, "
    "force=False, extend=None, groups=(), **reading",
    "shares": "corpus=None, model=None, *, method=None, by=None, per=None, versus=None, "
    "weight=None, traits=(), truth=None, labels_chosen='random', min_texts=1, jobs=1, device=None, "
    "scheduler=None, predictions=None, bins=(), output=None, force=False, **reading",
    "train": "corpus, output, *, method='stack', preset='default', settings=None, truth=None, "
    "traits=(), embeddings=None, seed=0, jobs=1, device='auto', balanced=False, cache=None, "
    "force=False, **reading",
    "validate": "corpus, *, truth=None, predictions=None, **reading",
    "Model.profile": "self, texts, lang=None, *, min_texts=1",
    "Model.profile_corpus": "self, corpus, *, keep=(), min_texts=1, **reading",
    "Model.predict": "self, table, *, keep=(), min_texts=1, **reading",
    "Model.write_run": "self, corpus, output=None, *, scores=None, keep=(), min_texts=1, "
    "resume=False, force=False, jobs=1, scheduler=None, **reading",
    "Model.pipe": "self, authors, scores, *, keep=(), min_texts=1, **reading",
    "ProfilerClassifier.fit": "self, X, y",
    "ProfilerClassifier.predict": "self, X",
    "ProfilerClassifier.predict_proba": "self, X",
}
READING_KEYWORDS = "lang edition encoding user_column query_column time_column time_format"
READING_KEYWORDS += " text_column genre keep_retweets truth_encoding layout author_id literal"

READING = " ".join(f"--{keyword.replace('_', '-')}" for keyword in READING_KEYWORDS.split())
TRAINING = "-i --input --method --preset --set --embeddings --tokenizer --seed --truth --trait"
TRAINING += " --balanced --cache --jobs --device"
PREDICTING = "-i --input -m -r --model --method --min-texts --jobs --device --scheduler"
SHOWING = "--json --report --figure --force"
OPTIONS = {
    "predict": f"{PREDICTING} -c -o --output --scores --resume --keep --force {READING}",
    "sample": "-i --input -n -o --output --by --per --trait -m -r --model --seed --force "
    f"--extend --group {READING}",
    "shares": f"{PREDICTING} --by --per --versus --weight --trait --truth --labels-chosen "
    f"--predictions --bins -o --output {SHOWING} {READING}",
    "regress": f"{PREDICTING} --formula --truth --family --predictions --weight -o --output "
    f"{SHOWING} {READING}",
    "train": f"{TRAINING} -o --output --force {READING}",
    "evaluate": f"-i --input -t --truth -o --output --by --unique-keys {SHOWING} {READING}",
    "crossval": f"{TRAINING} --folds --split --repeats --train-ratio --sweep --no-cache "
    f"--scheduler --scores {SHOWING} {READING}",
    "compare": f"-t --truth {SHOWING} {READING}",
    "explain": f"-i --input -o --output -m -r --model --method --author --force {READING}",
    "markers": "-i --input -m --model --method --truth --trait --top --min-texts --json --jobs "
    f"--device {READING}",
    "validate": f"-i --input --predictions --truth --json {READING}",
    "info": "--settings --json",
    "cache": "--clear --json",
}


def public(path):
    value = pan_profiler
    for name in path.split("."):
        value = getattr(value, name)
    return value


def assert_keys(mapping, keys):
    assert list(mapping) == keys.split()


def test_every_public_name_is_pinned_and_documented():
    assert set(pan_profiler.__all__) == {n.split(".")[0] for n in SIGNATURES} | {"ProfilerError"}
    assert all(inspect.getdoc(public(name)) for name in [*SIGNATURES, "ProfilerError"])
    members = {f"Model.{name}" for name in dir(pan_profiler.Model) if name[0] != "_"}
    assert members == {name for name in SIGNATURES if "Model." in name} | {"Model.languages"}
    assert list(Reading.__annotations__) == READING_KEYWORDS.split()
    assert issubclass(pan_profiler.ProfilerError, Exception)
    assert pan_profiler.__version__ in run("--version").stdout


@pytest.mark.parametrize("name", SIGNATURES)
def test_parameters(name):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(public(name)).parameters.values()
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


@pytest.mark.parametrize("command", sorted({*OPTIONS, *main.commands}))
def test_options(command):
    spellings = {o for option in main.commands[command].params for o in option.opts if o[0] == "-"}
    assert spellings == {*OPTIONS[command].split(), "--verbose"}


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
    assert_keys(result, "edition languages ranking ranking_rule mean official warnings by")
    assert_keys(result["languages"]["en"], "authors predicted measures confusion traits groups")
    measures = ["gender", "variety", "joint", "gender macro-F", "variety macro-F"]
    assert list(result["languages"]["en"]["measures"])[:5] == measures

    result = run_json("compare", "-t", corpus, predicted, predicted)
    assert_keys(result, "runs pairs authors")
    compared = result["pairs"][0]["differences"]
    assert (list(compared), list(compared["en"])[:5]) == (["en", "all"], measures)
    for gap in (compared["en"]["joint"], compared["all"]["ranking"]):
        assert_keys(gap, "a b difference interval p")


def test_the_json_of_validate():
    result = run_json("validate", "-i", QUERIES)
    assert_keys(
        result,
        "kind edition languages errors warnings accepted layout summary account checked official",
    )
    assert_keys(result["languages"]["und"], "authors labelled texts traits")
    assert_keys(result["languages"]["und"]["texts"], "least median most")


def test_the_json_of_crossval():
    result = run_json("crossval", "-i", QUERIES, "--folds", 2, "--jobs", 1)
    assert_keys(result, "design seed results notes failures edition twins")
    assert_keys(result["design"], "folds repeats ratios test_share")
    (row,) = result["results"]
    assert_keys(
        row,
        "lang system train_ratio measures errors calibration_error confusion traits corpora "
        "training_authors test_authors",
    )
    assert_keys(row["measures"]["gender"], "mean deviation runs p best p_holm")


def test_the_json_of_shares_is_what_the_function_returns(corpus, model):
    rows = run_json("shares", "-i", corpus, "-m", model)
    assert_keys(
        rows[0], "group trait class share low high counted authors labelled basis left_out blank"
    )
    assert pan_profiler.shares(corpus, model) == rows
