"""With no language named, each author goes to their own. The texts are invented."""

import io
import json
import shutil

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pan_profiler
from pan_profiler.model.vocabulary import word_hashes
from pan_profiler.predict import languages
from tests import invented
from tests.helpers import EXAMPLES, run, table, texts_of

TEXTS = {
    "english": ["I was going to the shop but it started raining", "What a great game last night"],
    "spanish": ["Hoy no tengo ganas de hacer nada en casa", "Mañana vamos todos a ver el partido"],
    "arabic": ["صباح الخير يا جماعة", "أنا في البيت اليوم"],
    "portuguese": [
        "Hoje acordei cedo e fui correr na praia, estava um dia lindo",
        "Não acredito que o meu time perdeu de novo",
        "A minha mãe fez bolo de cenoura e ficou uma delícia",
        "Amanhã tenho prova de matemática e ainda não estudei",
    ],
    "terse": ["hola"],
    "links": ["https://a.example/que/pasa/hoy #buenos #días @todos"],
}
DUE = dict.fromkeys(TEXTS, "en") | {"spanish": "es", "arabic": "ar"}
POSTS = pandas.DataFrame(
    [(id_, text) for id_, texts in TEXTS.items() for text in texts], columns=["user", "text"]
)


@pytest.fixture(scope="module")
def bundled():
    return pan_profiler.load()


def test_a_table_gives_what_each_authors_own_language_would(bundled):
    frame = bundled.predict(POSTS).set_index("id")
    assert frame.lang.to_dict() == DUE
    assert list(frame.index[frame.flag == "other_language"]) == ["portuguese"]
    for id_, texts in TEXTS.items():
        named = bundled.profile(texts, DUE[id_])
        assert bundled.profile(texts) == named
        assert frame["gender:male"][id_] == pytest.approx(
            named.probabilities["gender"]["male"], abs=1e-5
        )


def test_the_pipe_and_explain_need_no_language(bundled):
    lines = "".join(json.dumps({"id": id_, "texts": t}) + "\n" for id_, t in TEXTS.items())
    bundled.pipe(io.BytesIO(lines.encode()), answers := io.StringIO())
    rows = map(json.loads, answers.getvalue().splitlines())
    assert {row["id"]: row["lang"] for row in rows} == DUE
    explained = pan_profiler.explain(POSTS, bundled, authors=["arabic", "terse"]).predictions
    assert {one.id: one.lang for one in explained} == {"arabic": "ar", "terse": "en"}


def test_a_column_of_languages_wins_and_its_gaps_are_filled(bundled):
    posts = POSTS.assign(lang=POSTS.user.map({"english": "en", "terse": "es", "links": "qme"}))
    assert bundled.predict(posts).set_index("id").lang.to_dict() == DUE | {"terse": "es"}


@pytest.mark.parametrize("is_copied", [False, True])
def test_general_leaves_nobody_out_wherever_its_folder_is(tmp_path, is_copied):
    model = pan_profiler.load("general")
    if is_copied:
        model = pan_profiler.load(shutil.copytree(model.path, tmp_path / "copy"))
    posts = POSTS.assign(lang=POSTS.user.map({"english": "en", "portuguese": "pt"}))
    frame = model.predict(posts).set_index("id")
    assert set(frame.index) == set(TEXTS)
    assert (frame.lang["portuguese"], frame.flag["portuguese"]) == ("en", "other_language")


def test_sorting_in_other_processes_changes_nothing(bundled, tmp_path, monkeypatch):
    bundled.write_run(POSTS, scores=tmp_path / "one.csv")
    monkeypatch.setattr(languages, "_AUTHORS_A_SLICE", 2)
    monkeypatch.setattr(languages, "_AUTHORS_A_PROCESS", 1)
    bundled.write_run(POSTS, scores=tmp_path / "two.csv", jobs=2)
    assert table(tmp_path / "one.csv") == table(tmp_path / "two.csv")


def test_a_log_needs_no_language_and_a_tasks_corpus_does(tmp_path):
    run("predict", "-i", EXAMPLES / "queries", "--scores", tmp_path / "s.csv")
    assert {row["lang"] for row in table(tmp_path / "s.csv").values()} == {"en"}
    invented.write(tmp_path / "corpus/a.xml", invented.author_xml(TEXTS["english"]))
    command = ("predict", "-i", tmp_path / "corpus", "-o", tmp_path / "run")
    assert "--lang" in run(*command, status=2).stderr
    run(*command, "-m", "general")


def test_a_model_of_few_authors_borrows_the_bundled_words(tmp_path):
    for lang in ("en", "es"):
        small = pan_profiler.train(EXAMPLES / "tweets", tmp_path, lang=lang)
    (spanish, *_) = texts_of(EXAMPLES / "tweets/es").values()
    assert [small.profile(texts).lang for texts in (spanish, TEXTS["english"])] == ["es", "en"]


@given(st.lists(st.sampled_from([*"ab hH_1@#&:/.'\x1c\n", "http://", "https://", "word"])))
def test_words_are_the_same_with_and_without_a_character_beyond_ascii(pieces):
    assert word_hashes(["".join(pieces)]) == word_hashes(["".join(pieces), "…"])
