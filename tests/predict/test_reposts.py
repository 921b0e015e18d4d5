"""A table's reposts reach a model only if it learnt from them."""

import pandas
import pytest

import pan_profiler
from tests import invented
from tests.helpers import FIXTURES

AUTHORS = [
    (id_, labels, texts + [f"RT @a: {text}" for text in texts[:6] if labels[0] == "female"])
    for id_, labels, texts in invented.people([("female", "male")], count=12)
]
POSTS = pandas.DataFrame(
    [(id_, labels[0], text) for id_, labels, texts in AUTHORS for text in texts],
    columns=["user", "gender", "text"],
)
ALL, OWN = {12, 18}, {12}


def text_counts(model, posts=POSTS, **reading):
    return set(model.predict(posts, **reading).n_texts)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """English learnt from PAN's XML, which keeps retweets, and Spanish from a table."""
    folder = tmp_path_factory.mktemp("mixed")
    pan_profiler.train(invented.write_pan(folder / "xml", AUTHORS), folder / "model", lang="en")
    return folder, pan_profiler.train(POSTS, folder / "model", lang="es", traits="gender")


def test_a_table_gives_the_answers_of_the_xml(mixed):
    folder, model = mixed
    from_table = list(model.profile_corpus(POSTS, lang="en"))
    from_xml = list(model.profile_corpus(folder / "xml", lang="en"))
    assert {one.id: one.probabilities for one in from_table} == {
        one.id: one.probabilities for one in from_xml
    }
    assert {one.n_texts for one in from_table} == ALL


def test_each_language_gets_what_it_learnt_from(mixed):
    _, model = mixed
    both = pandas.concat(POSTS.assign(lang=lang, user=lang + POSTS.user) for lang in ("en", "es"))
    counts = model.predict(both).groupby("lang").n_texts.agg(set)
    assert counts.to_dict() == {"en": ALL, "es": OWN}
    assert text_counts(model, lang="es", keep_retweets=True) == ALL


@pytest.mark.parametrize("name", [None, "general", FIXTURES / "model-v1", FIXTURES / "model-v2"])
def test_bundled_and_older_models_get_none(name):
    assert text_counts(pan_profiler.load(name)) == OWN
