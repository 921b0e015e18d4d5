"""Fit all that a model says of its training text again, and leave its weights as they are.

`python -m recipes.profiles CORPUS MODEL` gives each entry of a model of one corpus the word
profiles, the out-of-distribution score and the detector that `train` would.
`make model-profiles` runs it.
"""

import sys
from dataclasses import replace
from pathlib import Path

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import UsageError
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry, commit, store_arrays
from pan_profiler.model.out_of_distribution import fit_out_of_distribution
from pan_profiler.text.word_profiles import WordProfiles
from pan_profiler.training.labelled import open_labelled
from pan_profiler.training.trainer import choose_detector


def refit(corpus: Path, folder: Path) -> None:
    """`corpus` must be the one that each entry was trained on."""
    model = ModelFolder.open(folder)
    with scratch_folder() as scratch:
        sets, staging = open_labelled(corpus, ReadOptions(), scratch).sets, scratch / "model"
        model.copy_weights(model.entries, staging)
        entries = [
            e for lang in model.languages for e in _refitted(model, lang, sets[lang], staging)
        ]
        commit(folder, staging, entries)


def _refitted(model: ModelFolder, lang: str, data: TrainingSet, staging: Path) -> list[Entry]:
    entries = [entry for entry in model.entries if entry.lang == lang]
    profiles = WordProfiles.of(data, data.corpus, data.targets)
    out_of_distribution = fit_out_of_distribution(data, profiles, entries[0].seed)
    detector = choose_detector(data, lang)

    def with_parts(entry: Entry) -> Entry:
        if not entry.calibration or (entry.authors, entry.traits) != (len(data), data.traits):
            raise UsageError(f"{lang} {entry.method} was not calibrated on this corpus.")
        predictor = replace(
            model.predictor(entry), word_profiles=profiles, out_of_distribution=out_of_distribution
        )
        return replace(
            entry,
            calibration=store_arrays(predictor.arrays(), staging, lang, "calibration"),
            members=tuple(map(with_parts, entry.members)),
            detector=detector,
        )

    return list(map(with_parts, entries))


if __name__ == "__main__":
    refit(*map(Path, sys.argv[1:]))
