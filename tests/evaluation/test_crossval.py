import random
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from benchmarks import peer, peer_folds
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.evaluation.crossval import opened
from pan_profiler.evaluation.folds import SplitDesign
from pan_profiler.evaluation.significance import corrected_t_test
from tests import invented, noisy
from tests.helpers import run, run_json, table


@pytest.fixture
def log(tmp_path):
    return invented.write_log(tmp_path / "log", count=36)


def test_methods_are_paired_on_the_same_folds(log):
    experiment = run_json(
        "crossval", "-i", log, "--method", "lr", "--method", "random", "--folds", 3, "--repeats", 2
    )
    best, chance = (result["measures"] for result in experiment["results"])
    assert len(best["joint"]["runs"]) == 6
    assert chance["gender"]["deviation"] == pytest.approx(np.std(chance["gender"]["runs"], ddof=1))
    for name in ("gender", "team macro-F", "RMSE"):
        assert best[name]["p"] is None
        assert (best[name]["best"], chance[name]["best"]) == (True, False)
        plain = stats.ttest_rel(best[name]["runs"], chance[name]["runs"]).statistic
        corrected = abs(plain) * np.sqrt((1 / 6) / (1 / 6 + 1 / 2))
        assert chance[name]["p"] == pytest.approx(2 * stats.t.sf(corrected, 5))
    assert experiment["results"][0]["confusion"]["gender"]["male"] == {"female": 0, "male": 36}


def test_p_allows_for_the_training_ratio_and_for_every_pair_of_methods(tmp_path):
    posts = noisy.write_rows(tmp_path / "posts.csv", noisy.authors(60))
    options = ("--method", "stack", "--method", "random", "--sweep", "ridge=0.1,9", "--folds", 3)
    command = ("crossval", "-i", posts, *noisy.TRAITS, *options, "--train-ratio", 0.5)
    results = run_json(*command)["results"]
    assert (results[0]["training_authors"], results[0]["test_authors"]) == (20, 20)
    summaries = [result["measures"]["age MAE"] for result in results]

    def p(first, second):
        plain = stats.ttest_rel(first["runs"], second["runs"]).statistic
        return 2 * stats.t.sf(abs(plain) * np.sqrt((1 / 3) / (1 / 3 + 20 / 20)), 2)

    (best,) = (summary for summary in summaries if summary["best"])
    family = sorted(p(*pair) for pair in combinations(summaries, 2))
    printed = run(*command).stdout
    for other in (summary for summary in summaries if summary is not best):
        assert other["p"] == pytest.approx(p(other, best))
        steps = [(3 - rank) * x for rank, x in enumerate(family) if x <= other["p"] + 1e-9]
        assert other["p_holm"] == pytest.approx(min(max(steps), 1))
        assert f"{other['p_holm']:.4f}" in printed


@pytest.mark.parametrize("gaps", [[0.1] * 5, [0.3 - 0.2, 0.2 - 0.1], [0, 0, 0], [0.1], []])
def test_gaps_that_do_not_vary_give_no_p(gaps):
    assert corrected_t_test(gaps, 0.25) is None


def test_repeats_of_one_split_give_no_p(log):
    methods = ("--method", "lr", "--method", "random")
    experiment = run_json("crossval", "-i", log, *methods, "--split", 0.3, "--repeats", 3)
    assert {s["p"] for r in experiment["results"] for s in r["measures"].values()} == {None}
    assert "gives no p" in experiment["notes"][0]


@pytest.mark.parametrize("method", ["stack", "hura"])
def test_labels_that_are_noise_score_at_chance(tmp_path, method):
    rng = random.Random(0)
    words = [invented.marker("noise", i) for i in range(300)]
    authors = [
        (f"a{i}", [("female", "male")[i % 2]], [" ".join(rng.choices(words, k=40))])
        for i in range(120)
    ]
    settings = invented.flags(invented.SMALL) if method == "hura" else ["--set", "small_corpus=0"]
    experiment = run_json(
        "crossval",
        "-i",
        invented.write_pan(tmp_path / "c", authors),
        "--method",
        method,
        "--folds",
        3,
        *settings,
    )
    assert experiment["results"][0]["measures"]["gender"]["mean"] < 0.65


def test_splits_are_stratified_disjoint_and_of_the_asked_size(tmp_path):
    with opened(invented.write_pan17(tmp_path, count=60), ReadOptions(), None) as labelled:
        data = labelled.sets["en"]
    folds = list(SplitDesign(5).splits(data, 0.5, seed=0))
    assert sorted(np.concatenate([split.test for split in folds])) == list(range(60))
    fixed = list(SplitDesign(repeats=2, test_share=0.2).splits(data, 0.5, seed=0))
    assert fixed[0].test.tolist() == fixed[1].test.tolist()
    for split in folds + fixed:
        assert not set(split.training) & set(split.test)
        assert (
            np.unique(data.targets[split.test], axis=0, return_counts=True)[1].tolist() == [2] * 6
        )
        assert len(split.training) == 24


def test_sweeps_ratios_and_a_fixed_split(log):
    options = (
        "--method",
        "stack",
        "--method",
        "random",
        "--sweep",
        "ridge=0.1,9",
        "--train-ratio",
        0.5,
        "--train-ratio",
        1,
    )
    experiment = run_json("crossval", "-i", log, "--split", 0.25, *options)["results"]
    names = ["stack ridge=0.1", "random", "stack ridge=9"]
    assert [(r["train_ratio"], r["system"]) for r in experiment] == [
        (x, n) for x in (0.5, 1) for n in names
    ]
    assert experiment[0]["measures"]["mood"]["mean"] != experiment[2]["measures"]["mood"]["mean"]


def test_a_stopped_run_goes_on_and_changed_data_starts_afresh(log, tmp_path):
    cache = tmp_path / "cache"
    command = (
        "crossval",
        "-i",
        log,
        "--method",
        "subword-lr",
        "--folds",
        3,
        "--cache",
        cache,
        *invented.flags(invented.SMALL),
    )
    first = run(*command)
    assert "trained once, without labels, on all the text" in first.stdout
    next(cache.glob("fold-*")).unlink()
    kept = {path: path.stat().st_ino for path in cache.iterdir()}
    second = run(*command)
    assert "Reusing 2 of 3" in second.stderr
    assert second.stdout == first.stdout
    assert all(path.stat().st_ino == inode for path, inode in kept.items())
    invented.write_log(log, count=36, seed=1)
    assert "Reusing" not in run(*command).stderr


def test_a_class_with_one_author(corpus):
    truth = corpus / "en/truth.txt"
    truth.write_text(truth.read_text().replace("canada", "australia", 1))
    (result,) = run_json("crossval", "-i", corpus, "--folds", 3)["results"]
    assert result["confusion"]["variety"]["australia"]["canada"] == 1


def test_the_benchmarks_shortcut_gives_the_peers_own_features():
    texts = [" ".join(posts[:2]) for _, _, posts in invented.people([("a", "b", "c")], count=12)]
    blocks, training = (peer.WORDS, peer.CHARACTERS), np.arange(7)
    direct = peer.vectorizer(*blocks).fit(texts[:7]).transform(texts)
    shortcut = peer_folds.fold_features(peer_folds.count(texts, blocks), training)
    np.testing.assert_allclose(shortcut.toarray(), direct.toarray(), atol=1e-6)
    short = peer_folds.rotated(shortcut)
    np.testing.assert_allclose(short @ short.T, (direct @ direct.T).toarray(), atol=1e-4)


def test_out_of_fold_tables_score_as_the_experiment_did(log, tmp_path):
    scores, methods = tmp_path / "out/oof.csv", ("--method", "stack", "--method", "random")
    command = ("crossval", "-i", log, *methods, "--folds", 2, "--repeats", 2)
    results = run_json(*command, "--scores", scores)["results"]
    for result, path in zip(results, [scores, tmp_path / "out/oof.random.csv"], strict=True):
        traits = run_json("evaluate", "-i", path, "-t", log)["languages"]["und"]["traits"]
        assert traits["gender"]["classes"] == result["traits"]["gender"]["classes"]
        for trait, measure in [("team", "log_loss"), ("mood", "mae"), ("mood", "coverage")]:
            expected = result["traits"][trait][measure]
            assert traits[trait][measure] == pytest.approx(expected, abs=1e-3)
        assert {row["n_texts"] for row in table(path).values()} == {"12"}
    assert [r["measures"]["mood MAE"]["best"] for r in results] == [True, False]
    printed = run(*command).stdout
    assert "gender accuracy" in printed
    assert "GLOBAL" not in printed


def test_scores_replace_no_input(tmp_path):
    posts = noisy.write_rows(tmp_path / "posts.csv", noisy.authors(8))
    before = posts.read_bytes()
    run("crossval", "-i", posts, *noisy.TRAITS, "--scores", posts, status=2)
    run("crossval", "-i", tmp_path, *noisy.TRAITS, "--scores", posts, status=2)
    assert posts.read_bytes() == before


@pytest.mark.parametrize(
    ("option", "name"),
    [("--scores", "s.csv"), ("--report", "r.html"), ("--figure", "f.svg"), ("--cache", "cache")],
)
def test_outputs_are_checked_before_the_corpus_is_read(tmp_path, option, name):
    output = invented.write(tmp_path / "a-file", "x") / name
    stderr = run("crossval", "-i", tmp_path / "absent.csv", option, output, status=1).stderr
    assert f"{output} cannot be written" in stderr


def test_a_further_methods_table_replaces_only_ours(tmp_path):
    posts = noisy.write_rows(tmp_path / "posts.csv", noisy.authors(8))
    labels = invented.write(tmp_path / "held.random.csv", "id,team\n1,red\n")
    command = (
        "crossval",
        "-i",
        posts,
        *noisy.TRAITS,
        "--folds",
        2,
        "--scores",
        tmp_path / "held.csv",
    )
    command += ("--method", "stack", "--method", "random")
    assert labels.name in run(*command, status=2).stderr
    assert labels.read_text() == "id,team\n1,red\n"
    run(*command, "--force")
    run(*command)


def test_several_corpora_are_each_scored_with_a_balanced_blend(tmp_path):
    first = noisy.write_rows(tmp_path / "first.csv", noisy.authors(40, red=0.2))
    second = noisy.write_rows(tmp_path / "second.csv", noisy.authors(20, red=0.2, seed=1))
    options = ("--method", "stack+lr", "--balanced", "--folds", 2, *noisy.TRAITS)
    (result,) = run_json("crossval", "-i", first, "-i", second, *options)["results"]
    assert [by_trait["age"]["authors"] for by_trait in result["corpora"].values()] == [40, 20]
    assert (result["system"], result["traits"]["team"]["majority_baseline"]) == ("stack+lr", 0.8)
