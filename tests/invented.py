"""Invented corpora. Every text is made of the words below, and each label has words of its own."""

import random
import zlib
from itertools import cycle, islice, product
from xml.sax.saxutils import quoteattr

FILLER = ["the", "a", "today", "again", "really", "we", "saw", "made", "near", "with", "some"]

SMALL = {
    "embeddings.dim": 16,
    "embeddings.epochs": 15,
    "embeddings.buckets": 500,
    "embeddings.min_authors": 2,
}


def flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def marker(label, variant):
    rng = random.Random(zlib.crc32(f"{label}{variant}".lower().encode()))
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))


def texts_for(labels, rng, count=12):
    def text():
        words = rng.choices(FILLER, k=4) + [marker(label, rng.randrange(3)) for label in labels]
        rng.shuffle(words)
        return " ".join(words)

    return [text() for _ in range(count)]


def people(classes, count=24, seed=0):
    """Each author's id, labels and texts."""
    rng = random.Random(seed)
    combinations = islice(cycle(product(*classes)), count)
    return [
        (f"s{seed}n{i:03}", labels, texts_for(labels, rng)) for i, labels in enumerate(combinations)
    ]


def author_xml(texts, outer="documents", inner="document", **root):
    attributes = "".join(f" {name}={quoteattr(value)}" for name, value in root.items())
    body = "".join(f"<{inner}><![CDATA[{text}]]></{inner}>\n" for text in texts)
    return f"<author{attributes}>\n{f'<{outer}>{body}</{outer}>' if outer else body}</author>\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_truth(path, authors):
    return write(path, "".join(":::".join([id_, *labels]) + "\n" for id_, labels, _ in authors))


def write_pan(folder, authors, lang="en"):
    for id_, _, texts in authors:
        write(folder / f"{id_}.xml", author_xml(texts, lang=lang))
    write_truth(folder / "truth.txt", authors)
    return folder


VARIETIES = {"en": ("canada", "ireland", "new zealand"), "pt": ("brazil", "portugal")}


def write_pan17(folder, count=24, seed=0, languages=("en",)):
    for lang in languages:
        write_pan(folder / lang, people([("female", "male"), VARIETIES[lang]], count, seed), lang)
    return folder


def write_log(folder, count=24, seed=0):
    """Two traits with classes and a number. The second user has no team."""
    authors = people([("female", "male"), ("red", "blue", "green"), ("-0.5", "1.5")], count, seed)
    rows = "".join(f"{id_}\t{text}\n" for id_, _, texts in authors for text in texts)
    write(folder / "log.tsv", "user\tquery\n" + rows)
    truth = [[id_, *labels] for id_, labels, _ in authors]
    truth[1][2] = ""
    write(
        folder / "truth.tsv",
        "user\tgender\tteam\tmood\n" + "".join("\t".join(r) + "\n" for r in truth),
    )
    return folder
