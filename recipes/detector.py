"""Train the bundled detector of bots and organisations: `make model-detector`.

Trained on PAN 2019 alone, a detector learns that a person is someone who tweets. So the people here
also write blogs, essays and reviews, and tweeters' own words are reshaped into chats and messages.
Its bots are of few families, so invented ones that fill templates join them. PAN 2019's English
development split is left out.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from scipy import sparse, special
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
    without_retweets,
    word_scores,
)
from pan_profiler.text.habits import Samples, sample_texts

GENRES = {
    "bloggers": ("blogs/posts.csv", "pan14/english-blogs"),
    "essayists": ("genres/essays.csv",),
    "reviewers": ("pan14/english-reviews",),
    "happy moments": ("genres/moments.csv",),
}
_WEIGHTS = {"pan19": 4, "organisation": 2}
"""Of an account, by its source. Any other counts one."""
_AUTHORS_A_CORPUS = 1_200
_POOLED_TEXTS = 12
_INVENTED_BOTS = 1_500
_ACCOUNTS_A_FAMILY = 20
"""PAN 2019 cuts a timeline into up to ten accounts, and one program runs many timelines."""
_FOLDS = 5
_FEWEST_USERS = 5
"""Of a word that gets a weight. A family counts as one user."""
_UNITS, _PENALTY, _EPOCHS = 24, 0.5, 10
_FALSE_ALARMS = (0.01, 0.025, 0.05)
"""The share of PAN 2019's held-out people that each band's threshold flags. A few texts are weak
evidence, and most authors of so few are people."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


@dataclass(frozen=True)
class Account:
    """A real or a reshaped author. The accounts of one family stay in one fold."""

    source: str
    family: str
    is_person: bool
    texts: Texts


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
    accounts = [account for lang in LANGUAGES for account in _tweeters(data, lang)]
    long_enough = [account for account in accounts if len(account.texts) >= MOST_TEXTS]
    accounts += [
        replace(account, source="messages", texts=_as_messages(account.texts, rng))
        for account in accounts
        if account.is_person
    ]
    accounts += [
        Account("templates", account.family, False, _from_templates(account.texts, rng))
        for account in rng.sample(long_enough, _INVENTED_BOTS)
    ]
    for genre, paths in GENRES.items():
        for path in paths:
            authors = read(data / path, _AUTHORS_A_CORPUS)
            forms = [form for author in authors for form in _prose(author, genre, rng)]
            lone = [text for a in authors if len(a.texts) < BAND_STARTS[0] for text in a.texts[:1]]
            accounts += [*forms, *(Account(genre, t[0], True, t) for t in pooled(lone))]
    for kind in ("person", "organisation"):
        groups = pooled(judged_tweets(data, kind))
        accounts += [Account(kind, texts[0], kind == "person", texts) for texts in groups]
    return accounts


def _tweeters(data: Path, lang: str) -> Iterator[Account]:
    everyone, bots = read(data / "pan19" / lang), bot_ids(data / "pan19" / lang)
    held_out = development_ids(data) if lang == "en" else set()
    for is_person in (True, False):
        kept = [a for a in everyone if a.id not in held_out and (a.id not in bots) == is_person]
        for author, family in zip(kept, _families(kept), strict=True):
            yield Account("pan19", f"{lang} {is_person} {family}", is_person, author.texts)


def _families(authors: Sequence[Author]) -> Array:
    """Cluster accounts by their words, handles and hashtags."""
    vectorizer = TfidfVectorizer(token_pattern=r"[@#]?\w+", min_df=2, sublinear_tf=True)
    vectors = vectorizer.fit_transform(" ".join(author.texts) for author in authors)
    distances = np.sqrt((1 - (vectors @ vectors.T).toarray()).clip(0))
    tree = hierarchy.ward(squareform(distances, checks=False))
    return np.asarray(hierarchy.fcluster(tree, len(authors) // _ACCOUNTS_A_FAMILY, "maxclust"))


def _prose(author: Author, genre: str, rng: random.Random) -> Iterator[Account]:
    """An author's texts, and their sentences: all of them, or the short ones as in a chat."""
    lines = sentences(author.texts)
    if rng.random() < 0.3:
        lines = [line.rstrip(".") for line in lines if len(line.split()) <= 12]
    for texts in (author.texts, lines):
        yield Account(genre, author.id, True, _with_repeats(texts, rng))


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
class _Examples:
    """Each account whole, and cut to fewer texts. Every array has a value for each such sample."""

    samples: Samples
    is_whole: Array
    is_bot: Array
    """Or an organisation."""
    in_pan19: Array
    has_own_words: Array
    """False for an invented bot, whose words may be a person's."""
    weights: Array
    families: Array

    @classmethod
    def of(cls, accounts: Sequence[Account]) -> "_Examples":
        rng, rows = random.Random(0), []
        for account in accounts:
            texts = account.texts
            rows.append((account, True, sample_texts(texts, MOST_TEXTS)))
            for count in (rng.randint(5, 9), rng.randint(10, 24)):
                if count < len(texts):
                    start = rng.randrange(len(texts) - count + 1)
                    rows.append((account, False, sample_texts(texts[start : start + count], count)))
        owners, is_whole, sampled = zip(
            *(row for row in rows if len(row[2]) >= BAND_STARTS[0]), strict=True
        )
        families = np.unique([owner.family for owner in owners], return_inverse=True)[1]
        # One network of hundreds of bots must not drown the small families.
        damping = np.minimum(_ACCOUNTS_A_FAMILY / np.bincount(families, is_whole), 1) ** 0.5
        is_bot = np.array([not owner.is_person for owner in owners])
        weights = np.array([_WEIGHTS.get(owner.source, 1) for owner in owners])
        return cls(
            Samples.of(sampled),
            np.array(is_whole),
            is_bot,
            np.array([owner.source == "pan19" for owner in owners]),
            np.array([owner.source != "templates" for owner in owners]),
            weights * np.where(is_bot, damping[families], 1),
            families,
        )


def train(accounts: Sequence[Account]) -> Detector:
    """The average of a model without each fold of the families.

    What the folds' models say of the families that they left out gives the network its inputs, and
    then the calibration, the thresholds and the error rates.
    """
    examples = _Examples.of(accounts)
    folds = np.random.default_rng(0).permutation(examples.families.max() + 1) % _FOLDS
    folds = folds[examples.families]
    word_table, scores = _fit_words(examples, folds)
    rows = np.column_stack([examples.samples.habits(), scores])

    networks, logits = [], np.empty(len(folds))
    for fold in range(_FOLDS):
        networks.append(_fit_network(examples, rows, folds != fold, word_table, seed=fold))
        logits[folds == fold] = networks[-1].logits(rows[folds == fold])
    average = replace(
        networks[0],
        hidden_weights=np.hstack([network.hidden_weights for network in networks]),
        hidden_biases=np.hstack([network.hidden_biases for network in networks]),
        output_weights=np.hstack([network.output_weights for network in networks]) / _FOLDS,
        output_bias=np.mean([network.output_bias for network in networks], axis=0),
    )
    return _calibrated(average, examples, logits)


def _fit_words(examples: _Examples, folds: Array) -> tuple[Array, Array]:
    """An SVM without each fold. Returns their mean table, and every sample's held-out score."""
    rows, edges = bags_of_words(examples.samples)
    owners = np.repeat(examples.families, np.diff(edges))
    uses = np.unique(owners << WORD_BITS | rows.astype(np.int64)) % (1 << WORD_BITS)
    users = np.bincount(uses, minlength=1 << WORD_BITS)
    idf = (np.log((owners.max() + 1) / users.clip(1)) + 1) * (users >= _FEWEST_USERS)
    bags = (idf[rows], rows.astype(np.int32), edges.astype(np.int32))
    vectors = normalize(sparse.csr_array(bags, (len(folds), len(idf))))
    tables, scores = [], np.empty(len(folds))
    for fold in range(_FOLDS):
        used = examples.is_whole & examples.has_own_words & (folds != fold)
        svm = LinearSVC(tol=0.05, dual=True, random_state=fold)
        svm.fit(vectors[used], examples.is_bot[used], examples.weights[used])
        tables.append(np.column_stack([svm.coef_[0] * idf, idf**2]))
        scores[folds == fold] = word_scores(rows, edges, tables[-1])[folds == fold]
    return np.mean(tables, axis=0).astype(np.float16), scores


def _fit_network(
    examples: _Examples, rows: Array, used: Array, word_table: Array, seed: int
) -> Detector:
    centre, spread = rows[used].mean(axis=0), rows[used].std(axis=0) + 1e-6
    network = MLPClassifier(_UNITS, alpha=_PENALTY, learning_rate_init=0.003, random_state=seed)
    standard, rng = (rows[used] - centre) / spread, np.random.default_rng(seed)
    chances = examples.weights[used] / examples.weights[used].sum()
    for _ in range(_EPOCHS):
        drawn = rng.choice(len(standard), len(standard), p=chances)
        network.partial_fit(standard[drawn], examples.is_bot[used][drawn], classes=[False, True])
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


def _calibrated(detector: Detector, examples: _Examples, held_out_logits: Array) -> Detector:
    """Platt's scaling on PAN 2019's accounts, then the thresholds and their errors there."""
    logits, is_bot = held_out_logits[examples.in_pan19], examples.is_bot[examples.in_pan19]
    platt = LogisticRegression(class_weight="balanced").fit(logits[:, None], is_bot)
    slope, shift = platt.coef_[0, 0], platt.intercept_[0]
    probabilities = special.expit(logits * slope + shift)
    bands = bands_of(examples.samples)[examples.in_pan19]
    thresholds = np.array(
        [
            np.quantile(probabilities[~is_bot & (bands == band)], 1 - share)
            for band, share in enumerate(_FALSE_ALARMS)
        ]
    )
    wrong = (probabilities > thresholds[bands]) != is_bot

    def rates(among: Array) -> Array:
        return np.asarray(np.bincount(bands[among], wrong[among]) / np.bincount(bands[among]))

    return replace(
        detector,
        output_weights=detector.output_weights * slope,
        output_bias=detector.output_bias * slope + shift,
        thresholds=thresholds,
        miss_rates=rates(is_bot),
        false_alarm_rates=rates(~is_bot),
    )


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.argument("folder", type=click.Path(path_type=Path, exists=True, file_okay=False))
def main(data: Path, folder: Path) -> None:
    """Train on the corpora in DATA, and write the detector into FOLDER."""
    detector = train(training_accounts(data))
    detector.save(folder / FILE_NAME)
    print(f"On held-out families, from {BAND_STARTS} texts:")
    print(f"thresholds {detector.thresholds.round(3)}")
    print(f"misses {detector.miss_rates.round(3)}")
    print(f"false alarms {detector.false_alarm_rates.round(3)}")


if __name__ == "__main__":
    main()
