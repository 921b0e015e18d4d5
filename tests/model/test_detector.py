"""The bundled detector, and the recipe that trains it. All the texts are invented."""

import random

import numpy as np
import pandas as pd
import pytest

import pan_profiler
from pan_profiler.model.detector import Detector, bundled_detector
from recipes import detector as recipe

CHAT = [
    "Hi, how are you doing today?",
    "I thought the article was really sad.",
    "Yes, I agree. Somebody should have helped them much sooner.",
    "I can't imagine losing my home like that.",
    "Do you think the government will do anything about it?",
    "Probably not.",
    "My aunt went through something similar, and it took her years to recover.",
    "That is a good point.",
    "I would donate if I knew where the money was going.",
    "It was nice talking with you!",
    "Bye",
]
MESSAGES = [
    "ok", "u coming anot?", "haha ya lor", "reaching in 5 min", "ok", "Gd nite dear",
    "where r u", "cant talk now call u later", "Thanks!", "eat already?", "ok see u there",
]  # fmt: skip
SPANISH = [
    "hola, qué tal?", "jajaja no puede ser", "Mañana te llamo", "vale", "ya voy llegando",
    "Me encantó la película, aunque era muy larga.", "y tu madre cómo está?", "no sé, ya veremos",
    "Qué sueño tengo hoy", "nos vemos a las 8", "gracias!!",
]  # fmt: skip
BOTS = {
    "weather": "Temp {n}.4C, wind {n} km/h, humidity 6{n}%. Pressure: 10{n} hPa #weather",
    "adverts": "Save {n}% on Garden Chairs - Free Delivery https://a.example/{n} #deal",
    "Spanish": "Oferta de empleo: Camarero {n} en Valencia https://a.example/{n} #empleo",
}


def bot(template=BOTS["adverts"], count=30):
    return [template.format(n=n) for n in range(count)]


@pytest.mark.parametrize(
    "texts", [CHAT, MESSAGES, SPANISH, MESSAGES * 2], ids=["chat", "messages", "Spanish", "resent"]
)
def test_people_who_do_not_tweet_are_people(texts):
    assert bundled_detector("en").judge([texts]).probabilities[0] < 0.5


@pytest.mark.parametrize("template", BOTS.values(), ids=BOTS)
def test_a_template_is_no_person(template):
    assert bundled_detector("es").judge([bot(template)]).flags[0]


def test_a_verdict_depends_on_the_authors_own_texts_alone():
    detector = bundled_detector("en")
    retweets = [f"RT @shop: {text}" for text in bot()]
    alone = [detector.judge([texts]).probabilities[0] for texts in (CHAT, bot())]
    together = detector.judge([[], retweets + CHAT, retweets, bot(), [" "] * 9] * 70)
    expected = [np.nan, alone[0], np.nan, alone[1], np.nan] * 70
    np.testing.assert_allclose(together.probabilities, expected, rtol=1e-6)
    assert together.flags.tolist() == [False, False, False, True, False] * 70


def test_the_flag_changes_no_label(monkeypatch):
    posts = pd.DataFrame({"author": "shop", "text": bot()})
    (flagged,) = pan_profiler.load().profile_corpus(posts, lang="en")
    monkeypatch.setattr("pan_profiler.model.predictor.bundled_detector", lambda lang: None)
    (plain,) = pan_profiler.load().profile_corpus(posts, lang="en")
    assert (flagged.flag, plain.flag) == ("not_a_person", "")
    assert (flagged.labels, flagged.probabilities) == (plain.labels, plain.probabilities)


def test_an_english_template_full_of_rare_words_is_a_bots_and_not_foreign():
    rng = random.Random(0)
    rare = ["".join(rng.choices("aeiklmnorst", k=7)) for _ in range(120)]
    texts = [
        f"The word of the day is {a}, and it is not the same as {b} or {c}"
        for a, b, c in zip(rare[::3], rare[1::3], rare[2::3], strict=True)
    ]
    model = pan_profiler.load()
    assert model.profile(texts, lang="en").flag == "not_a_person"
    assert model.profile(rare, lang="en").flag == "other_language"


def test_long_texts_get_no_verdict_however_alike_they_are():
    speech = "Madam Speaker, I rise to oppose amendment {n}. " + "The House should reject it. " * 12
    prediction = pan_profiler.load().profile(bot(speech), lang="en")
    assert (prediction.flag, prediction.not_a_person) == ("", None)
    verdicts = bundled_detector("en").judge([bot() + bot(speech, 1), bot("On day {n}, we […]")])
    assert verdicts.probabilities[0] > 0.5
    assert np.isnan(verdicts.probabilities[1])


def test_a_retweet_with_a_masked_handle_is_passed_over():
    retweets = [f"RT #USER#: {text}" for text in bot()]
    alone, among = bundled_detector("en").judge([CHAT, retweets + CHAT]).probabilities
    assert among == pytest.approx(alone)


def test_every_bot_that_gets_no_verdict_is_missed():
    authors = [bot("word " * 100), *(bot(count=count) for count in (4, 5, 10, 500))]
    misses, false_alarms = bundled_detector("en").error_rates(authors).T
    assert misses[:2].tolist() == [1, 1]
    assert false_alarms[:2].tolist() == [0, 0]
    assert (np.diff(misses[1:]) < 0).all()
    assert false_alarms.max() < 0.025
    assert bundled_detector("ar") is None


@pytest.fixture(scope="module")
def accounts():
    """The people of two corpora chat. Those of a third mostly post adverts, as the bots do."""
    rng, templates, lines = random.Random(0), list(BOTS.values()), CHAT + MESSAGES + SPANISH

    def advertiser():
        return rng.sample(bot(rng.choice(templates)) + rng.sample(lines, rng.randint(0, 9)), 25)

    kinds = [
        ("pan19", True, lambda: rng.sample(lines, 25)),
        ("pan19", False, advertiser),
        ("pan21", True, lambda: rng.sample(lines, 25)),
        ("pan15", True, advertiser),
    ]
    return [
        recipe.Account(corpus, f"{corpus} {is_person} {number}", is_person, write())
        for corpus, is_person, write in kinds
        for number in range(150)
    ]


def test_the_thresholds_are_set_by_the_people_who_look_most_like_bots(
    accounts, tmp_path, monkeypatch
):
    monkeypatch.setattr(recipe, "_DRAWS", 20_000)
    examples = recipe.Examples.of(accounts)
    recipe.train(examples).save(tmp_path / "file")
    detector, naive = Detector.load(tmp_path / "file"), recipe.train(examples.without(["pan15"]))
    advertisers = [account.texts for account in accounts if account.corpus == "pan15"]
    assert naive.judge(advertisers).flags.mean() > 0.9
    assert detector.judge(advertisers).flags.mean() < 0.06
    person, advertiser = detector.judge([CHAT + SPANISH, bot()]).probabilities
    assert person < 0.1 < 0.5 < advertiser
