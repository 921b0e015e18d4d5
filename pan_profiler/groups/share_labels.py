"""The labelled authors of `shares --truth`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some
from pan_profiler.corpus.labels import Truth
from pan_profiler.data import Trait
from pan_profiler.errors import InputError
from pan_profiler.predict.plan import Plan


def holds_its_own_texts(truth: Truth, path: Path, plan: Plan, warnings: list[str]) -> bool:
    """Whether the labelled authors are a corpus of their own, since the input has none of them."""
    labelled = {id_ for file in truth.files.values() for id_ in file.labels}
    absent = labelled.difference(*(part.authors.ids() for part in plan.parts))
    if not labelled:
        raise InputError(f"{path} has labels for none of the traits that are asked for.")
    if absent != labelled:
        if absent:
            warnings.append(f"Ids of {path} that the input lacks are not used: {some(absent)}.")
        return False
    if path.is_dir() or any(file.unread for file in truth.files.values()):
        return True
    raise no_labelled_texts(path, plan)


def no_labelled_texts(path: Path, plan: Plan) -> InputError:
    """The error for a truth whose authors' texts are nowhere."""
    return InputError(
        f"No author of {path} is in {plan.corpus.path}. Check the ids, or give --truth a corpus "
        "that has the labelled authors' texts too."
    )


def true_values(
    truth: Truth, lang: str, trait: Trait, ids: Sequence[str], warnings: list[str]
) -> Array:
    """Each author's class index or number, and NaN for those with no label that the model knows."""
    file = truth.of(lang)
    labels = [file.labels.get(id_, {}).get(trait.name) if file else None for id_ in ids]
    if trait.numeric:
        return np.array(labels, dtype=float)
    index = {name.lower(): number for number, name in enumerate(trait.classes)}
    names = [None if label is None else str(label).lower() for label in labels]
    if strange := {name for name in names if name is not None} - index.keys():
        warnings.append(
            f"{lang}: the model's {trait.name} is one of {', '.join(trait.classes)}. Authors with "
            f"other labels are taken as unlabelled. Such labels: {some(strange)}."
        )
    return np.array([index.get(name or "") for name in names], dtype=float)
