"""Score a run against the truth, and compare runs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.outputs import PROTOTEXT, check_folder, check_output
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_files
from pan_profiler.api.results import IllustratedResult, command
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.pan.runs import write_prototext
from pan_profiler.corpus.tables.frames import is_frame
from pan_profiler.errors import UsageError
from pan_profiler.evaluation import official, scoring
from pan_profiler.evaluation.matching import Match
from pan_profiler.evaluation.quality import Quality
from pan_profiler.reports import evaluation as reports
from pan_profiler.reports.document import Block

if TYPE_CHECKING:
    from pandas import DataFrame


class Evaluation(scoring.Evaluation, IllustratedResult):
    """A run's scores. Its attributes are the fields of `evaluate --json`.

    Attributes:
        edition: PAN's edition, if the truth is of one.
        languages: For each language: `authors`, `predicted`, `measures`, `confusion`, `traits` and
            `groups`.
        ranking: The edition's ranking score.
        ranking_rule: How that is computed, in words.
        mean: The ranking's measure over only the languages that were scored.
        official: The keys and values of `evaluation.prototext`.
        by: The column whose values are the `groups`.
    """

    _matched: Match

    def to_frame(self) -> "DataFrame":
        """Return a row for each language and trait, with a column for each measure.

        An interval is two columns, such as `accuracy_low` and `accuracy_high`. With `by`, each
        group has such rows too, and `group` is missing in the rows of all authors.
        """
        import pandas as pd

        return pd.DataFrame(
            {"lang": lang, **({"group": group} if self.by else {}), "trait": trait, **_cells(one)}
            for lang, result in self.languages.items()
            for group, by_trait in [(None, result.traits), *result.groups.items()]
            for trait, one in by_trait.items()
        )

    def to_json(self) -> Any:
        """Return what `evaluate --json` prints."""
        keys = ("edition", "languages", "ranking", "ranking_rule", "mean", "official")
        return fields_as_json(self, *keys, "warnings", "by")

    @property
    def _title(self) -> str:
        return f"Evaluation, PAN {self.edition}" if self.edition else "Evaluation"

    def _summary(self) -> Iterator[Block]:
        return reports.summary(self, self._matched)

    def _page(self) -> Iterator[Block]:
        return reports.page(self, self._matched)


class Comparison(scoring.Comparison, IllustratedResult):
    """Every pair of some runs.

    Attributes:
        runs: The runs' names.
        pairs: Each has `a` and `b`, which are places in `runs`, and `differences` and `p_holm`, by
            language and measure.
        authors: By language, how many were compared.
    """

    _title = "Comparison of runs"

    def to_frame(self) -> "DataFrame":
        """Return a row for each pair, language and measure. `difference` is `b` minus `a`."""
        import pandas as pd

        return pd.DataFrame(
            {
                "run_a": self.runs[pair.a],
                "run_b": self.runs[pair.b],
                "lang": lang,
                "measure": name,
                "authors": self.authors.get(lang, sum(self.authors.values())),
                "a": gap.a,
                "b": gap.b,
                "difference": gap.difference,
                "low": gap.interval[0],
                "high": gap.interval[1],
                "p": gap.p,
                "p_holm": pair.p_holm[lang][name],
            }
            for lang, name, _, pair in reports.compared_measures(self)
            for gap in [pair.differences[lang][name]]
        )

    def to_json(self) -> Any:
        """Return what `compare --json` prints."""
        return fields_as_json(self, "runs", "pairs", "authors")

    def _summary(self) -> Iterator[Block]:
        return reports.comparison_summary(self)

    def _page(self) -> list[Block]:
        return [*self._summary(), *reports.comparison_charts(self)]


@command
def evaluate(
    predictions: Input,
    truth: Input,
    *,
    by: str | None = None,
    output: Place | None = None,
    unique_keys: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Score predictions, as `pan-profiler evaluate` does.

    `measures` and `ranking` are PAN's, which count an author with no prediction as wrong. Each
    trait's own measures are of the authors who have one.

    Args:
        predictions: A run's folder, a score table, or what `Model.predict` returned.
        truth: A truth file, a corpus that has one, or a data frame with the labels.
        by: Also score each value of this column, such as `n_texts`.
        output: A folder to write `evaluation.prototext` to.
        unique_keys: In that file, give each language's measures keys of their own, as TIRA needs.
        force: Replace that file even if pan-profiler did not write it.
        reading: The options for reading the truth.

    Returns:
        An object with the fields of `evaluate --json`, such as `ranking` and `languages`.

    Raises:
        ProfilerError: Either cannot be read, or they have no author in common.
    """
    if output is not None:
        check_folder(Path(output))
        check_output(Path(output, "evaluation.prototext"), PROTOTEXT, force=force)
    with scratch_folder() as scratch:
        run, labels = as_file(predictions, scratch), as_file(truth, scratch)
        scores, matched = scoring.evaluate(run, labels, ReadOptions(**reading), by)
    if output is not None:
        measures = official.unique_measures(matched) if unique_keys else scores.official
        write_prototext(measures, Path(output), matched.edition)
    result = Evaluation(**vars(scores))
    result._matched = matched
    return result


@command
def compare(
    runs: Sequence[Input] | Mapping[str, Input], truth: Input, **reading: Unpack[Reading]
) -> Comparison:
    """Test whether runs really differ, as `pan-profiler compare` does.

    Each difference gets a paired bootstrap interval, and a p from approximate randomisation (Yeh,
    2000), which Holm's (1979) method corrects for the number of pairs. Outside PAN's editions,
    only the authors that every run predicts are compared.

    Args:
        runs: Two or more of what `evaluate` takes: in a list, or in a dict by their names.
        truth: A truth file, a corpus that has one, or a data frame with the labels.
        reading: The options for reading the truth.

    Returns:
        The differences within every pair of the runs.

    Raises:
        ProfilerError: An input cannot be read, or the runs have nothing in common.
    """
    given = list(runs.values()) if isinstance(runs, Mapping) else runs
    if not isinstance(given, list | tuple) or len(given) < 2:
        raise UsageError("Give at least two runs. For one, use `evaluate`.")
    names = [f"run {n}" if is_frame(run) else fspath(run) for n, run in enumerate(given, 1)]
    if isinstance(runs, Mapping):
        names = list(map(str, runs))
    with scratch_folder() as scratch:
        paths, labels = as_files(given, scratch), as_file(truth, scratch)
        return Comparison(**vars(scoring.compare(paths, names, labels, ReadOptions(**reading))))


def fields_as_json(result: object, *names: str) -> Any:
    """Some attributes, with every dataclass as a dict and every tuple as a list."""
    return json.loads(json.dumps({name: getattr(result, name) for name in names}, default=asdict))


def _cells(quality: Quality) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in vars(quality).items():
        if (measure := name.removesuffix("_interval")) != name:
            cells[f"{measure}_low"], cells[f"{measure}_high"] = value or (float("nan"),) * 2
        elif name != "classes":
            cells[name] = float("nan") if value is None else value
    return cells
