"""Models of `stack` that each leave out one fold."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import PROFILER
from pan_profiler._util.arrays import Array
from pan_profiler.evaluation.design import Design
from pan_profiler.evaluation.folds import code_digest
from pan_profiler.methods.training_set import TrainingSet

FOLDS = 5


def fold_models(corpus: Path, data: TrainingSet, cache: Path) -> Iterator[tuple[Path, Array]]:
    """For each of `crossval`'s folds of a PAN folder: a model, and the rows left out."""
    lines = (corpus / "truth.txt").read_text(encoding="utf-8").splitlines()
    for fold, split in enumerate(Design(FOLDS).splits(data, 1, seed=0)):
        folder = cache / f"stack-{code_digest()[:12]}-{corpus.name}-{fold}"
        if not (folder / "model.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            ids = set(data.ids[split.training])
            kept = [line for line in lines if line.partition(":::")[0] in ids]
            (truth := folder / "truth.txt").write_text("\n".join(kept), encoding="utf-8")
            command = [*PROFILER, "train", "-i", corpus, "--truth", truth, "-o", folder]
            subprocess.run(list(map(str, command)), check=True, capture_output=True)
        yield folder, split.test
