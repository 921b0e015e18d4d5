"""Train the bundled detector of bots and organisations: `make model-detector`.

The bots are PAN 2019's, less its English development split. They are of few families, so invented
bots that fill templates join them, as do organisations. Trained on those and PAN 2019's people
alone, a detector learns that a person is someone who tweets. So the people here also chat, and
write blogs, essays, reviews and speeches, and tweeters' own words are reshaped into messages.

Wrongly flagging a person is the worse error. So the thresholds bound it, on the people who look
most like bots: the tweeters of other corpora than PAN 2019, some of whom mostly share links.
"""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import click
import numpy as np
from scipy import sparse, special, stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from pan_profiler._util.arrays import Array
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Author, Texts
from pan_profiler.model.detector import (
    BAND_STARTS,
    FILE_NAME,
    LANGUAGES,
    MOST_TEXTS,
    WORD_BITS,
    Detector,
    bags_of_words,
    bands_of,
    network_inputs,
    texts_to_judge,
    without_retweets,
    word_scores,
)
from pan_profiler.text.habits import Samples

TWEETERS = {
    "pan17": ("pan17/en", "pan17/es"),
    "pan15": ("pan15/en", "pan15/es"),
    "pan21": ("pan21/en",),
    "pan22": ("pan22/en",),
}
"""Corpora of people who tweet, besides PAN 2019's. PAN 2020's has too many news feeds to serve."""
WRITERS = {
    "blogs": ("blogs/posts.csv",),
    "blogs14": ("pan14/english-blogs",),
    "essays": ("genres/essays.csv",),
    "reviews": ("pan14/english-reviews",),
    "moments": ("genres/moments.csv",),
    "negotiations": ("more-genres/negotiations.csv",),
    "shops": ("more-genres/shops.csv",),
    "parliament": ("more-genres/parliament.csv",),
}
"""Corpora of people who write other things. Staff write `press`, so it teaches nothing."""
TIMELINES = "more-genres/timelines.csv"
_TEMPLATES = "templates"

_WEIGHTS = {
    "pan19": 4,
    "accounts": 2,
    _TEMPLATES: 1,
    "timelines": 0.3,
    **dict.fromkeys(TWEETERS, 0.5),
    **dict.fromkeys(WRITERS, 0.05),
}
"""What an account of each corpus counts. The other tweeters count less than PAN 2019's, since some
of them let an app write all their tweets. The writers count least. They are easy to tell from most
bots, and would otherwise teach that a bot which posts quotations is a person."""
_MESSAGES_WEIGHT = 0.6
"""What one of PAN 2019's people counts when their tweets are reshaped into messages."""
_MOST_TWEETERS, _MOST_WRITERS = 3_000, 800
"""The most authors who are read from one folder or file."""
_TEXTS_AN_ACCOUNT = 50
"""A long timeline is cut into accounts of this many texts."""
_POOLED_TEXTS = 12
_INVENTED_BOTS = 1_500
_ACCOUNTS_A_FAMILY = 20
"""PAN 2019 cuts a timeline into up to ten accounts, and one program runs many timelines."""
_FOLDS = 5
_FEWEST_USERS = 5
"""A word gets a weight only if this many families use it."""
_UNITS, _PENALTY, _DRAWS = 24, 1, 400_000
"""The network's hidden units, its weight penalty, and the examples that it is shown."""
_MOST_FALSE_ALARMS, _CONFIDENCE = 0.027, 0.95
"""With this confidence, a band's threshold flags at most this share of people like `TWEETERS`. A
corpus that the detector has not seen may have nearly twice the rate."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


@dataclass(frozen=True)
class Account:
    """A real or a made-up author. The accounts of one family stay in one fold."""

    corpus: str
    family: str
    is_person: bool
    texts: Texts
    is_real: bool = True
    """False if the texts were reshaped, pooled from several authors, or put in templates."""


def read(path: Path, most: int | None = None, columns: Sequence[str] = ()) -> list[Author]:
    """A corpus's authors, or an even sample of them, without their retweets."""
    with TemporaryDirectory() as scratch:
        source = Source(path, ReadOptions(), Path(scratch), columns=columns)
        (authors,) = open_corpus(source).languages.values()
        count = min(most or len(authors), len(authors))
        chosen = (authors.read(place * len(authors) // count) for place in range(count))
        return [replace(author, texts=without_retweets(author.texts)) for author in chosen]


def bot_ids(folder: Path) -> set[str]:
    """The bots among one language of PAN 2019."""
    rows = [line.split(":::") for line in (folder / "truth.txt").read_text().splitlines()]
    return {row[0] for row in rows if row[1] == "bot"}


def development_ids(data: Path) -> set[str]:
    """PAN 2019's English development split."""
    return set((data / "pan19" / "dev-ids.list").read_text().split())


def sentences(texts: Texts) -> list[str]:
    """Prose as short texts."""
    return [sentence for text in texts for sentence in _SENTENCE_END.split(text) if sentence]


def pooled(texts: Sequence[str]) -> list[Sequence[str]]:
    """Invented accounts, each of several authors' texts, where one author has too few to judge."""
    return [texts[start : start + _POOLED_TEXTS] for start in range(0, len(texts), _POOLED_TEXTS)]


def judged_tweets(data: Path, kind: str) -> list[str]:
    """The tweets of the people or the organisations of 2015. A template is kept once."""
    authors = read(data / "genres" / "accounts.csv", columns=["kind"])
    texts = [text for author in authors if author.columns["kind"] == kind for text in author.texts]
    return list({re.sub(r"http\S+|\d", "", text): text for text in texts}.values())


def training_accounts(data: Path) -> list[Account]:
    """All that the detector learns from."""
    rng = random.Random(0)
    pan19 = [account for lang in LANGUAGES for account in _pan19_accounts(data, lang)]
    accounts = [*pan19, *_timelines(data)]
    accounts += [
        replace(account, texts=_as_messages(account.texts, rng), is_real=False)
        for account in pan19
        if account.is_person
    ]
    long_enough = [account for account in pan19 if len(account.texts) >= MOST_TEXTS]
    accounts += [
        Account(_TEMPLATES, account.family, False, _from_templates(account.texts, rng), False)
        for account in rng.sample(long_enough, _INVENTED_BOTS)
    ]
    for corpus, paths in TWEETERS.items():
        for path in paths:
            accounts += [
                Account(corpus, author.id, True, author.texts)
                for author in read(data / path, _MOST_TWEETERS)
            ]
    for corpus, (path,) in WRITERS.items():
        accounts += _writers(read(data / path, _MOST_WRITERS), corpus, rng)
    for kind in ("person", "organisation"):
        groups = pooled(judged_tweets(data, kind))
        accounts += [Account("accounts", pool[0], kind == "person", pool, False) for pool in groups]
    return accounts


def _pan19_accounts(data: Path, lang: str) -> Iterator[Account]:
    everyone, bots = read(data / "pan19" / lang), bot_ids(data / "pan19" / lang)
    held_out = development_ids(data) if lang == "en" else set()
    for is_person in (True, False):
        kept = [a for a in everyone if a.id not in held_out and (a.id not in bots) == is_person]
        for author, number in zip(kept, _families(kept), strict=True):
            family = f"{lang} {is_person} {number}"
            yield Account("pan19", family, is_person, author.texts)


def _timelines(data: Path) -> Iterator[Account]:
    """Organisations and famous people, each as several accounts of one family."""
    for author in read(data / TIMELINES, columns=["kind"]):
        for start in range(0, len(author.texts), _TEXTS_AN_ACCOUNT):
            texts = author.texts[start : start + _TEXTS_AN_ACCOUNT]
            yield Account("timelines", author.id, author.columns["kind"] == "person", texts)


def _families(authors: Sequence[Author]) -> Array:
    """Cluster accounts by their words, handles and hashtags."""
    vectorizer = TfidfVectorizer(token_pattern=r"[@#]?\w+", min_df=2, sublinear_tf=True)
    vectors = vectorizer.fit_transform(" ".join(author.texts) for author in authors)
    distances = np.sqrt((1 - (vectors @ vectors.T).toarray()).clip(0))
    tree = hierarchy.ward(squareform(distances, checks=False))
    return np.asarray(hierarchy.fcluster(tree, len(authors) // _ACCOUNTS_A_FAMILY, "maxclust"))


def _writers(authors: Sequence[Author], corpus: str, rng: random.Random) -> Iterator[Account]:
    """Each author as they are, and with a sentence a text. Those with few texts are also pooled."""
    for author in authors:
        lines = sentences(author.texts)
        if rng.random() < 0.3:  # only the short sentences, as in a chat
            lines = [line.rstrip(".") for line in lines if len(line.split()) <= 12]
        yield Account(corpus, author.id, True, author.texts)
        yield Account(corpus, author.id, True, _with_repeats(lines, rng), is_real=False)
    lone = [author.texts[0] for author in authors if 0 < len(author.texts) < BAND_STARTS[0]]
    for pool in pooled(lone):
        yield Account(corpus, pool[0], True, pool, is_real=False)


def _as_messages(tweets: Texts, rng: random.Random) -> Texts:
    """Tweets without what belongs to Twitter, as they are, shortened, or joined into paragraphs."""
    words = [[w for w in t.split() if w[0] not in "@#"] for t in tweets if "http" not in t]
    words = [text for text in words if text]
    form = rng.choice(["whole", "whole", "short", "joined"])
    if form == "short":
        words = [text[: rng.randint(1, 8)] for text in words]
    texts = [" ".join(text) for text in words]
    if form == "joined":
        texts = [" ".join(texts[start : start + 3]) for start in range(0, len(texts), 3)]
    return _with_repeats(list(map(str.lower, texts)) if rng.random() < 0.25 else texts, rng)


def _from_templates(texts: Texts, rng: random.Random) -> Texts:
    """An invented bot. It fills the slots of a few texts, or frames every text in one way."""
    split = [text.split() for text in texts]
    if rng.random() < 0.5:
        split = [[word for word in text if not word.startswith("http")] or text for text in split]
    if rng.random() < 0.4:
        frame = rng.choice(split)[: rng.randint(2, 5)]
        opens, most = rng.random() < 0.6, rng.randint(1, 30)
        return [" ".join(frame + text[:most] if opens else text[:most] + frame) for text in split]
    words, slots = [word for text in split for word in text], rng.uniform(0.1, 0.4)
    templates = [
        [None if rng.random() < slots else word for word in text]
        for text in rng.sample(split, rng.randint(1, 4))
    ]
    return [" ".join(word or rng.choice(words) for word in rng.choice(templates)) for _ in texts]


def _with_repeats(texts: Texts, rng: random.Random) -> Texts:
    """Some people send one message to several friends, or always open or sign in one way."""
    if len(texts) < BAND_STARTS[0]:
        return texts
    habit, share = rng.choice(["none"] * 5 + ["resends", "opens", "signs"]), rng.uniform(0, 0.6)
    phrase = " ".join(texts[0].split()[:3])
    changed = []
    for text in texts:
        forms = {
            "resends": [text] * rng.randint(2, 5),
            "opens": [f"{phrase} {text}"],
            "signs": [f"{text} {phrase}"],
        }
        changed += forms.get(habit, [text]) if rng.random() < share else [text]
    return changed


@dataclass(frozen=True)
class Examples:
    """Each account whole, and cut to fewer texts. Every field has a row for each such example."""

    habits: Array
    words: sparse.csr_array
    """(examples, rows of the word table): a one for each word and shape that an example uses."""
    bands: Array
    is_whole: Array
    is_person: Array
    is_real: Array
    corpora: Array
    families: Array

    @classmethod
    def of(cls, accounts: Sequence[Account]) -> Self:
        """The examples that the detector would judge."""
        rng, rows = random.Random(0), []
        for account in accounts:
            texts = account.texts
            rows.append((account, True, texts_to_judge(texts)))
            for count in (rng.randint(5, 9), rng.randint(10, 24)):
                if count < len(texts):
                    start = rng.randrange(len(texts) - count + 1)
                    rows.append((account, False, texts_to_judge(texts[start : start + count])))
        owners, is_whole, sampled = zip(*(row for row in rows if row[2]), strict=True)
        samples = Samples.of(sampled)
        words, edges = bags_of_words(samples)
        cells = np.ones(len(words), np.float32), words.astype(np.int32), edges.astype(np.int32)
        return cls(
            samples.habits(),
            sparse.csr_array(cells, (len(owners), 1 << WORD_BITS)),
            bands_of(samples),
            np.array(is_whole),
            is_person=np.array([owner.is_person for owner in owners]),
            is_real=np.array([owner.is_real for owner in owners]),
            corpora=np.array([owner.corpus for owner in owners]),
            families=np.unique([owner.family for owner in owners], return_inverse=True)[1],
        )

    def without(self, corpora: Collection[str]) -> Self:
        """Leave some corpora out. PAN 2019's bots stay, since there are no other real ones."""
        is_bot = (self.corpora == "pan19") & ~self.is_person
        kept = np.flatnonzero(is_bot | ~np.isin(self.corpora, list(corpora)))
        return type(self)(**{name: rows[kept] for name, rows in vars(self).items()})

    def weights(self) -> Array:
        """What each example counts. A network of hundreds of bots must not drown small families."""
        weights = np.array([_WEIGHTS[corpus] for corpus in self.corpora], float)
        weights[(self.corpora == "pan19") & ~self.is_real] = _MESSAGES_WEIGHT
        sizes = np.bincount(self.families, self.is_whole)[self.families]
        damping = np.sqrt(_ACCOUNTS_A_FAMILY / np.maximum(sizes, _ACCOUNTS_A_FAMILY))
        return np.where(self.is_person, weights, weights * damping)


def train(examples: Examples) -> Detector:
    """The average of the models without each fold of the families.

    What those models say of the families that they left out gives the network its inputs, and then
    the calibration, the thresholds and the error rates.
    """
    folds = np.random.default_rng(0).permutation(examples.families.max() + 1) % _FOLDS
    folds = folds[examples.families]
    word_table, scores = _fit_words(examples, folds)
    inputs, weights = network_inputs(examples.habits, scores), examples.weights()

    networks, logits = [], np.empty(len(folds))
    for fold in range(_FOLDS):
        used = folds != fold
        is_bot = ~examples.is_person[used]
        networks.append(_fit_network(inputs[used], is_bot, weights[used], word_table, seed=fold))
        logits[~used] = networks[-1].logits(inputs[~used])
    average = replace(
        networks[0],
        hidden_weights=np.hstack([network.hidden_weights for network in networks]),
        hidden_biases=np.hstack([network.hidden_biases for network in networks]),
        output_weights=np.hstack([network.output_weights for network in networks]) / _FOLDS,
        output_bias=np.mean([network.output_bias for network in networks], axis=0),
    )
    return _calibrated(average, examples, logits)


def _fit_words(examples: Examples, folds: Array) -> tuple[Array, Array]:
    """An SVM without each fold. Returns their mean table, and every example's held-out score."""
    count = len(folds)
    members = sparse.csr_array((np.ones(count, np.float32), (examples.families, np.arange(count))))
    users = ((members @ examples.words) > 0).sum(axis=0)
    idf = (np.log(members.shape[0] / users.clip(1)) + 1) * (users >= _FEWEST_USERS)
    vectors = normalize(examples.words @ sparse.diags_array(idf))
    # An invented bot's words are a real account's, and may be a person's.
    is_taught = examples.is_whole & (examples.corpora != _TEMPLATES)
    tables, scores, weights = [], np.empty(count), examples.weights()
    for fold in range(_FOLDS):
        used, held_out = is_taught & (folds != fold), examples.words[folds == fold]
        svm = LinearSVC(tol=0.05, dual=True, random_state=fold)
        svm.fit(vectors[used], ~examples.is_person[used], weights[used])
        tables.append(np.column_stack([svm.coef_[0] * idf, idf**2]))
        scores[folds == fold] = word_scores(held_out.indices, held_out.indptr, tables[-1])
    return np.mean(tables, axis=0).astype(np.float16), scores


def _fit_network(
    inputs: Array, is_bot: Array, weights: Array, word_table: Array, seed: int
) -> Detector:
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    network = MLPClassifier(_UNITS, alpha=_PENALTY, learning_rate_init=0.003, random_state=seed)
    drawn = np.random.default_rng(seed).choice(len(inputs), _DRAWS, p=weights / weights.sum())
    network.partial_fit(((inputs - centre) / spread)[drawn], is_bot[drawn], classes=[False, True])
    (hidden, output), (biases, bias) = network.coefs_, network.intercepts_
    hidden = hidden / spread[:, None]
    return Detector(
        word_table,
        hidden_weights=hidden,
        hidden_biases=biases - centre @ hidden,
        output_weights=output[:, 0],
        output_bias=bias,
        thresholds=np.empty(0),
        miss_rates=np.empty(0),
        false_alarm_rates=np.empty(0),
    )


def _calibrated(detector: Detector, examples: Examples, held_out_logits: Array) -> Detector:
    """Add Platt's scaling on the real Twitter accounts, and each band's threshold and errors."""
    is_bot = (examples.corpora == "pan19") & ~examples.is_person
    is_hard = np.isin(examples.corpora, list(TWEETERS))
    is_tweeter = is_hard | ((examples.corpora == "pan19") & examples.is_real & examples.is_person)
    platt = LogisticRegression(class_weight="balanced")
    platt.fit(held_out_logits[is_bot | is_tweeter, None], is_bot[is_bot | is_tweeter])
    slope, shift = platt.coef_[0, 0], platt.intercept_[0]
    probabilities = special.expit(held_out_logits * slope + shift)

    thresholds, miss_rates, false_alarm_rates = [], [], []
    for band in range(len(BAND_STARTS)):
        in_band = examples.bands == band
        threshold = _threshold(probabilities[is_hard & in_band])
        is_flagged = probabilities > threshold
        thresholds.append(threshold)
        miss_rates.append(1 - is_flagged[is_bot & in_band].mean())
        false_alarm_rates.append(is_flagged[is_tweeter & in_band].mean())
    return replace(
        detector,
        output_weights=detector.output_weights * slope,
        output_bias=detector.output_bias * slope + shift,
        thresholds=np.array(thresholds),
        miss_rates=np.array(miss_rates),
        false_alarm_rates=np.array(false_alarm_rates),
    )


def _threshold(probabilities: Array) -> float:
    """The lowest of these people's probabilities that bounds the rate of false alarms.

    This is the order statistic of Neyman-Pearson classification. The fewer the people, the smaller
    the share of them that may lie above it.
    """
    allowed = int(stats.binom.ppf(1 - _CONFIDENCE, len(probabilities), _MOST_FALSE_ALARMS)) - 1
    return float(np.sort(probabilities)[-1 - max(allowed, 0)])


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.argument("folder", type=click.Path(path_type=Path, exists=True, file_okay=False))
def main(data: Path, folder: Path) -> None:
    """Train on the corpora in DATA, and write the detector into FOLDER."""
    detector = train(Examples.of(training_accounts(data)))
    detector.save(folder / FILE_NAME)
    print(f"On held-out families, from {BAND_STARTS} texts:")
    print(f"thresholds {detector.thresholds.round(3)}")
    print(f"misses {detector.miss_rates.round(3)}")
    print(f"false alarms {detector.false_alarm_rates.round(3)}")


if __name__ == "__main__":
    main()
