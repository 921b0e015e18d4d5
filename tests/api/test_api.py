import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import pan_profiler
from pan_profiler import ProfilerClassifier
from tests import invented
from tests.helpers import EXAMPLES, contents, run, table, texts_of

AUTHORS = invented.people([(10, 2, 33)], count=18)
X, Y = [texts for _, _, texts in AUTHORS], [labels[0] for _, labels, _ in AUTHORS]


def test_the_public_names():
    assert all(getattr(pan_profiler, name).__name__ == name for name in pan_profiler.__all__)
    with pytest.raises(AttributeError):
        _ = pan_profiler.profile


@pytest.mark.parametrize("method", ["stack", "hura", "dan"])
def test_predictions_equal_the_command_lines(tmp_path, method):
    corpus, model = EXAMPLES / "tweets", pan_profiler.load(method=method)
    run(
        "predict",
        "-i",
        corpus,
        "--method",
        method,
        "-o",
        tmp_path / "cli",
        "--scores",
        tmp_path / "s.csv",
    )
    assert model.write_run(corpus, tmp_path / "api") == []
    assert contents(tmp_path / "api") == contents(tmp_path / "cli")
    rows, texts = table(tmp_path / "s.csv"), texts_of(corpus)
    for prediction in model.profile_corpus(corpus):
        row = rows.pop(prediction.id)
        for guess in (prediction, model.profile(texts[prediction.id], prediction.lang)):
            assert guess.labels == {"gender": row["gender"], "variety": row["variety"]}
            assert guess.probabilities["gender"]["male"] == pytest.approx(
                float(row["gender:male"]), abs=1e-5
            )
    assert not rows


def test_training_equals_the_command_lines(corpus, tmp_path):
    pan_profiler.train(corpus, tmp_path / "api", settings={"ridge": 1}, seed=3)
    run("train", "-i", corpus, "-o", tmp_path / "cli", "--set", "ridge=1", "--seed", 3)
    assert contents(tmp_path / "api") == contents(tmp_path / "cli")


def test_errors_are_the_librarys_own(tmp_path):
    with pytest.raises(pan_profiler.ProfilerError, match="is no model"):
        pan_profiler.load(tmp_path)
    with pytest.raises(pan_profiler.ProfilerError, match="no model for pt"):
        pan_profiler.load().profile(["olá"], "pt")


def test_the_estimator_in_a_pipeline():
    join = FunctionTransformer(lambda authors: ["\n".join(texts) for texts in authors])
    assert (
        cross_val_score(make_pipeline(join, ProfilerClassifier()), X, Y, cv=3).tolist() == [1] * 3
    )


def test_the_estimator_in_a_grid_search():
    grid = [{"method": ["random"]}, {"method": ["stack"], "settings__ridge": [0.1, 1]}]
    search = GridSearchCV(ProfilerClassifier(), grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_estimator_.settings == {"ridge": 0.1}
    assert search.predict(X).tolist() == Y


def test_a_neural_estimator_can_be_sent_to_another_process():
    estimator = ProfilerClassifier("dan", settings=invented.SMALL)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    probabilities = estimator.fit(X, Y).predict_proba(X)
    assert estimator.classes_[probabilities.argmax(axis=1)].tolist() == Y
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(estimator)).predict_proba(X), probabilities
    )


@pytest.mark.parametrize(("jobs", "seed"), [(-1, None), (None, np.random.RandomState(1))])
def test_the_estimator_takes_scikit_learns_jobs_and_seeds(jobs, seed):
    assert ProfilerClassifier(jobs=jobs, seed=seed).fit(X, Y).predict(X).tolist() == Y


def test_a_failed_fit_leaves_the_estimator_unfitted():
    estimator = ProfilerClassifier().fit(X, Y).set_params(settings={"rigde": 1})
    with pytest.raises(pan_profiler.ProfilerError):
        estimator.fit(X, Y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
