"""Which models use the bundled detector, and whom it flags. All the posts are invented."""

import random

import pandas as pd
import pytest

import pan_profiler

OPENINGS = ["i think", "honestly", "we really feel", "my sister says", "not sure but", "so tired,"]
THINGS = ["the new film", "this weather", "our team", "that little place", "work", "the train"]
VERDICTS = ["is so good", "was a mess lol", "makes me happy", "could be better", "is the best"]
CLOSINGS = ["today", "again!", "and I love it", "to be fair", "right now...", "you know?"]


def chat(seed):
    rng = random.Random(seed)
    parts = (OPENINGS, THINGS, VERDICTS, CLOSINGS)
    return [" ".join(map(rng.choice, parts)) for _ in range(3)]


def adverts(seed=0):
    return [
        f"Job opening: Engineer {seed}{n} in Springfield. Apply now https://a.example/{n} #jobs"
        for n in range(40)
    ]


def posts(authors, kinds=("a", "b")):
    return pd.DataFrame(
        {"user": f"u{number}", "text": text, "kind": kinds[number % 2]}
        for number, texts in enumerate(authors)
        for text in texts
    )


@pytest.mark.parametrize("name", [None, "general"])
def test_a_bundled_model_flags_a_bot_but_not_with_little_text_or_in_a_log(name):
    model = pan_profiler.load(name)
    bot = model.profile(adverts(), "en")
    assert (bot.flag, bot.not_a_person > 0.5) == ("not_a_person", True)
    brief = model.profile(adverts()[:4], "en")
    assert (brief.flag, brief.not_a_person) == ("", None)
    (searcher,) = model.profile_corpus(posts([adverts()]), lang="en", genre="queries")
    assert searcher.flag != "not_a_person"


@pytest.mark.parametrize(
    ("texts", "kinds", "options", "is_used"),
    [
        (chat, ("a", "b"), {"lang": "en"}, True),
        (chat, ("a", "b"), {}, True),
        (chat, ("a", "b"), {"lang": "de"}, False),
        (chat, ("a", "b"), {"lang": "en", "genre": "queries"}, False),
        (chat, ("bot", "human"), {"lang": "en"}, False),
        (adverts, ("a", "b"), {"lang": "en"}, False),
    ],
    ids=["English", "no language", "German", "a log", "bots as a class", "trained on bots"],
)
def test_a_trained_model_uses_the_detector_where_it_suits(tmp_path, texts, kinds, options, is_used):
    corpus = posts(map(texts, range(8)), kinds)
    model = pan_profiler.train(corpus, tmp_path, method="random", traits=["kind"], **options)
    assert (model.profile(adverts()).flag == "not_a_person") == is_used
    assert ("flags bots" in str(pan_profiler.info(model))) == is_used
