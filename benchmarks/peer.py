"""N-GrAM (Basile et al., PAN 2017), built from its recipe as a participant would run it.

python -m benchmarks.peer train CORPUS MODEL
python -m benchmarks.peer predict CORPUS MODEL OUTPUT
"""

import pickle
import sys
from pathlib import Path
from typing import Any

from lxml import etree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

WORDS: dict[str, Any] = {}
CHARACTERS: dict[str, Any] = {"analyzer": "char", "ngram_range": (3, 5)}


def vectorizer(*blocks: dict[str, Any]) -> Any:
    return make_union(*(TfidfVectorizer(min_df=2, sublinear_tf=True, **block) for block in blocks))


def read(path: Path) -> str:
    return "\n".join(document.text or "" for document in etree.parse(path).iter("document"))


def train(corpus: Path, model: Path) -> None:
    rows = [line.split(":::") for line in (corpus / "truth.txt").read_text().splitlines()]
    ids, *labels = zip(*rows, strict=True)
    features = vectorizer(WORDS, CHARACTERS)
    matrix = features.fit_transform([read(corpus / f"{id_}.xml") for id_ in ids])
    model.write_bytes(pickle.dumps((features, [LinearSVC().fit(matrix, y) for y in labels])))


def predict(corpus: Path, model: Path, output: Path) -> None:
    features, classifiers = pickle.loads(model.read_bytes())
    paths = sorted(corpus.glob("*.xml"))
    matrix = features.transform([read(path) for path in paths])
    output.mkdir(parents=True, exist_ok=True)
    labels = (classifier.predict(matrix) for classifier in classifiers)
    for path, gender, variety in zip(paths, *labels, strict=True):
        element = etree.Element("author", id=path.stem, variety=variety, gender=gender)
        (output / path.name).write_bytes(etree.tostring(element))


if __name__ == "__main__":
    commands: dict[str, Any] = {"train": train, "predict": predict}
    commands[sys.argv[1]](*map(Path, sys.argv[2:]))
