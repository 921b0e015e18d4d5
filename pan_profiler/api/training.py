"""Train a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from pan_profiler._util.runtime import check_device
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import Input, Place, Reading, as_files, as_names, as_path
from pan_profiler.api.model import Model
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.methods import DEFAULT_METHOD
from pan_profiler.training import trainer
from pan_profiler.training.recipe import Resources, make_recipes


def train(
    corpus: Input | Sequence[Input],
    output: Place,
    *,
    method: str = DEFAULT_METHOD,
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    truth: Input | Sequence[Input] | None = None,
    traits: Sequence[str] = (),
    embeddings: Place | None = None,
    seed: int = 0,
    jobs: int = 1,
    device: str = "auto",
    balanced: bool = False,
    **reading: Unpack[Reading],
) -> Model:
    """Train a method into a model folder, as `pan-profiler train` does.

    Args:
        corpus: A labelled file, folder or data frame, or a list of them.
        output: The model folder. Its other languages and methods are kept.
        method: A method, or a blend such as `"stack+hura"`.
        preset: The settings to start from: `default`, or `paper`.
        settings: Changes to them, by the names of `--set`.
        truth: Labels kept outside the corpus: a file or data frame, or one for each corpus.
        traits: Only these, each as `NAME`, `NAME:class` or `NAME:number`. They may be columns of
            the corpus itself.
        embeddings: A file of word vectors, in place of training them.
        seed: Of all that is random.
        jobs: The cores to use, or -1 for all.
        device: Where networks run.
        balanced: Count every class the same, however rare.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        The model, opened with `method`.

    Raises:
        ProfilerError: An input or a setting is wrong. The folder is then as it was.
    """
    with scratch_folder() as scratch:
        trainer.train(
            as_files(corpus, scratch),
            Path(output),
            make_recipes([method], preset, settings, balanced),
            ReadOptions(**reading),
            Resources(seed, cores_for(jobs), check_device(device), as_path(embeddings)),
            None if truth is None else as_files(truth, scratch),
            as_names(traits),
        )
    return Model(output, method, device)
