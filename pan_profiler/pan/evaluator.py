"""What PAN's evaluators do with a run: how they read it, what they reject, and how they score it.

`Evaluator` holds one edition's rules. With no edition it holds those that all editions share, so
the code that evaluates never asks which task it is scoring.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import count, some
from pan_profiler._util.system import write_whole
from pan_profiler.cells import to_number
from pan_profiler.corpus.options import LANGUAGE_NAMES
from pan_profiler.data import Label, Trait
from pan_profiler.pan import f1
from pan_profiler.pan.editions import (
    GLOBAL,
    JOINT,
    MEAN,
    RMSE,
    ROWS,
    Edition,
    EditionKey,
    F1Rule,
    edition_of,
    shared_classes,
    subtasks_of,
)
from pan_profiler.pan.runs import Run, filled_cells, read_pan_run
from pan_profiler.traits import AGE, AGE_GROUP, AGE_GROUPS, age_group_of

Terms = dict[tuple[str, str], Array]
"""By trait and by the name of a sum, what each author adds to that sum."""

_MEASURE_OF_KEY = {"age": "age_group", "both": JOINT}
_GENRES_IN_PATHS = ("blogs", "reviews", "socialmedia", "twitter")
_LANGUAGE_KEYS = ("lang", "language")
_SHORT_WORDS = {"measure": "meas", "value": "val"}
"""TIRA splits `evaluation.prototext` at these words, so no key may hold one."""
# The evaluators of XML runs are in Java, and those of JSON Lines runs in Python.
_JAVA_BLOCK = 'measure{{\n\tkey:"{}" \n\tvalue:"{}"\n}}\n'
_PYTHON_BLOCK = 'measure{{\n  key: "{}"\n  value: "{}"\n}}\n'


class Fault(NamedTuple):
    """Something in a run that may surprise its author."""

    text: str
    is_fatal: bool = False
    """The official evaluator would crash on it, or give no score."""


class ScoredLanguage(NamedTuple):
    """What `evaluation.prototext` says of one language."""

    truth: Path
    authors: int
    predicted: int
    measures: Mapping[str, float]


@dataclass(frozen=True)
class Evaluator:
    """The rules by which a run is read, checked and scored."""

    edition: Edition | None = None
    f1_classes: Mapping[str, Sequence[Label]] = field(default_factory=dict)
    """By trait, the classes that the official F1 counts. Runs that are compared share them."""

    @classmethod
    def of(cls, key: EditionKey | None, traits: Iterable[Trait] = ()) -> Self:
        """The evaluator of an edition. Of several subtasks, the classes of `traits` choose one."""
        return cls(edition_of(key, traits))

    @classmethod
    def for_run(cls, key: EditionKey | None, run: Run | None) -> Self:
        """The evaluator of an edition. Of several subtasks, only a run's labels can choose one."""
        subtasks = [] if key is None else subtasks_of(key)
        if subtasks and run:
            labels = {cell for column in run.table for cell in filled_cells(run.table, column)}
            return cls(max(subtasks, key=lambda edition: shared_classes(edition, labels)))
        return cls(subtasks[0] if len(subtasks) == 1 else None)

    @property
    def key(self) -> EditionKey | None:
        """The edition's year or name, or None if the data is no task's."""
        return self.edition.key if self.edition else None

    @property
    def has_rmse(self) -> bool:
        """Whether an official RMSE applies, which takes a missing prediction for no error."""
        return self.edition is not None and RMSE in self.edition.keys

    @property
    def skips_unpredicted(self) -> bool:
        """Whether an author with no prediction is left out, and does not count as wrong."""
        return bool(self._f1 and self._f1.skips_unpredicted)

    @property
    def f1_traits(self) -> list[str]:
        """The traits that the task scores by F1."""
        return list(self._f1.traits.values()) if self._f1 else []

    @property
    def run_form(self) -> str:
        """What a run consists of, in words."""
        return (self.edition and self.edition.run_file) or "XML files"

    @property
    def is_public(self) -> bool:
        """Whether these rules were checked against the task's own evaluator."""
        return bool(self.edition and self.edition.official)

    @property
    def _f1(self) -> F1Rule | None:
        return self.edition.f1 if self.edition else None

    @property
    def _is_json(self) -> bool:
        return bool(self.edition and self.edition.json_lines)

    @property
    def _crash(self) -> str:
        """Said only where the evaluator is public, and so known."""
        return " The official evaluator would crash on this." if self.is_public else ""

    @property
    def _wrong(self) -> str:
        """What becomes of authors who lack a predicted class."""
        if self.edition:
            return "count as wrong"
        return "are left out of the tables, and count as wrong in the JSON's `measures`"

    def is_certain(self, hints: Callable[[], Collection[str]]) -> bool:
        """2021's truth may be 2020's, whose evaluator is not public, unless `hints` show not."""
        if not (edition := self.edition):
            return True
        is_ambiguous = any(row.traits == edition.traits and not row.official for row in ROWS)
        return not is_ambiguous or not set(edition.hints).isdisjoint(hints())

    # Reading a run.

    def read_run(self, path: Path) -> Run | None:
        """The run at `path`, or None for a file that is in none of PAN's forms."""
        return read_pan_run(path, self.edition)

    def judged(self, traits: Sequence[Trait]) -> dict[str, Trait]:
        """Each attribute that is scored, and the trait of the truth that it is held against."""
        by_name = {trait.name: trait for trait in traits}
        judged = self.edition.judged if self.edition else {}
        if judged and set(judged.values()) <= by_name.keys():
            return {attribute: by_name[name] for attribute, name in judged.items()}
        return by_name

    def labels(self, trait: Trait, cells: pd.DataFrame, run: Run) -> pd.Series:
        """A trait's labels in some rows of a run, read as leniently as the evaluator reads them."""
        edition, column = self.edition, trait.name
        if edition and edition.judged and run.is_table:
            # A table has a column for each trait, where the XML may repeat it under other names.
            column = edition.sources.get(column, column)
        listed = self._listed(trait)
        spellings = {} if self._is_json else {c.lower(): c for c in (*listed, *trait.classes)}
        groups = listed or (AGE_GROUPS if set(trait.classes) <= set(AGE_GROUPS) else trait.classes)

        def read(text: object, age: object) -> Label | None:
            if not isinstance(text, str) and trait.name == AGE_GROUP and isinstance(age, str):
                years = to_number(age)
                text = None if years is None else age_group_of(years, groups)
            if not isinstance(text, str) or not (edition or text.strip()):
                return None
            if not trait.numeric:
                text = text if edition else text.strip()
                return spellings.get(text.lower(), text)
            number = to_number(text)
            if number is not None and self._is_json and not run.file:
                return float(round(number))  # as it would be written for the evaluator
            return number

        texts, ages = cells.reindex(columns=[column, AGE]).to_numpy(object).T
        return pd.Series(
            list(map(read, texts, ages)), cells.index, float if trait.numeric else object
        )

    def counting(self, traits: Sequence[Trait], truth: pd.DataFrame, runs: Sequence[Run]) -> Self:
        """This evaluator, with F1 counting the same classes for all of these runs."""
        if not (rule := self._f1):
            return self
        classes = {}
        for trait in traits:
            guesses = (g for run in runs for g in _as_list(self.labels(trait, run.table, run)))
            classes[trait.name] = f1.classes(rule, _as_list(truth[trait.name]), guesses)
        return replace(self, f1_classes=classes)

    def _listed(self, trait: Trait) -> tuple[str, ...]:
        """The classes that the task has for a trait."""
        traits = self.edition.traits if self.edition else ()
        return next((listed.classes for listed in traits if listed.name == trait.name), ())

    # Checking a run.

    def layout_faults(self, run: Run, by_language: bool) -> list[str]:
        """What the evaluator cannot read. `by_language`: the dataset has `<lang>/` folders."""
        faults, edition = list(run.rejections), self.edition
        if run.strays:
            faults.append(
                f"{run.strays[0]} Skipped {count(len(run.strays), 'such file')}.{self._crash}"
            )
        if edition is None or run.is_table:
            return faults
        reader = f"The official evaluator of {edition.key}" if edition.official else edition.name
        if (run.file and run.file.name) != edition.run_file:
            due = edition.run_file or "an XML file for each author"
            faults.append(f"{reader} reads only {due}.")
        elif not run.file:
            in_folders = edition.folders in ("languages", "always")
            if in_folders and by_language and not run.nested:
                fate = "looks only in <lang>/ folders, and would give no score"
                fate = fate if edition.official else "asks for <lang>/ folders"
                faults.append(f"The run is flat. {reader} {fate}.")
            if run.nested and not in_folders and not by_language:
                faults.append(f"The run has <lang>/ folders. {reader} needs a flat one.")
        return faults

    def id_faults(self, due: Iterable[str], given: Iterable[str]) -> Iterator[Fault]:
        """What becomes of authors with no prediction, and of predictions for no author."""
        missing, unknown = set(due).difference(given), set(given).difference(due)
        layout = self.edition.json_lines if self.edition else None
        crashes_on = layout.crashes_on if layout else None
        if missing:
            fate = "are left out of the score" if self.skips_unpredicted else self._wrong
            text = f"authors with no prediction {fate}: {some(missing)}."
            is_fatal = crashes_on == "missing id"
            yield Fault(text + self._crash if is_fatal else text, is_fatal)
        if unknown:
            text = f"predictions for unknown ids are ignored: {some(unknown)}."
            is_fatal = crashes_on == "unknown id"
            yield Fault(text + self._crash if is_fatal else text, is_fatal)
        loose = {id_.lower() for id_ in missing}
        if near := [id_ for id_ in unknown if id_.strip().lower() in loose]:
            yield Fault(
                f"ids that differ from the truth's in case or spaces do not match: {some(near)}."
            )

    def attribute_faults(self, run: Run) -> Iterator[Fault]:
        """The task's attributes that some predictions lack. It needs no truth."""
        if self.edition is None:
            yield Fault("Give --edition to have the run's folders and attributes checked too.")
            return
        cells = run.in_languages(run.languages).reindex(columns=list(self.edition.attributes))
        for name in cells:
            if lacking := list(cells.index[cells[name].isna()]):
                yield Fault(f"Predictions lack {name}: {some(lacking)}.", bool(run.file))

    def label_faults(self, trait: Trait, labels: pd.Series) -> Iterator[Fault]:
        """What is wrong with a trait's predicted labels, which are by id."""
        edition, given = self.edition, labels.dropna()
        is_optional = edition and edition.judged and trait.name not in edition.attributes
        if not is_optional and (absent := list(labels.index[labels.isna()])):
            effect = self._wrong
            if trait.numeric and not self._is_json:
                effect = "add no squared error" if self.has_rmse else "are left out"
            text = f"predictions without a usable {trait.name} {effect}: {some(absent)}."
            yield Fault(text + self._crash if self._is_json else text, is_fatal=self._is_json)
        if trait.numeric:
            if self._f1 and self._f1.window and (ids := list(given.index[given % 1 != 0])):
                yield Fault(
                    f"the task asks for a whole number as {trait.name}, which these authors lack: "
                    f"{some(ids)}."
                )
            return
        valid = {*trait.classes, *self._listed(trait)}
        if strange := set(given) - valid:
            if any(label != label.strip() for label in strange):
                why = "spaces round them"
            elif {label.lower() for label in strange} & {name.lower() for name in valid}:
                why = "another letter case"
            else:
                why = "no such class in the truth"
            yield Fault(f"labels of {trait.name} with {why} count as wrong: {some(strange)}.")

    def score_faults(
        self, traits: Sequence[Trait], measures: Callable[[], Mapping[str, float]]
    ) -> Iterator[Fault]:
        """What spoils a score that is the harmonic mean of several traits' F1."""
        if not (self.edition and (rule := self._f1) and rule.overall):
            return
        scores = measures()
        for key, name in rule.traits.items():
            if scores.get(key) == 0:
                text = f"no prediction of {name} is a hit, so {key} and {rule.overall} are 0."
                yield Fault(text + self._crash, is_fatal=True)
        scored = {trait.name for trait in traits}
        if lacking := [trait.name for trait in self.edition.traits if trait.name not in scored]:
            yield Fault(
                f"the truth has no {' or '.join(lacking)}, so {rule.overall} is over the other "
                "traits."
            )

    # Scoring a run.

    def terms(self, traits: Sequence[Trait], truth: pd.DataFrame, scores: pd.DataFrame) -> Terms:
        """What each author adds to the counts of the official F1, if the task has one."""
        terms: Terms = {}
        for trait in traits:
            if (rule := self._f1) and trait.name in rule.traits.values():
                true, guesses = _as_list(truth[trait.name]), _as_list(scores[trait.name])
                counted = self.f1_classes.get(trait.name) or f1.classes(rule, true, guesses)
                counts = f1.author_counts(rule, trait, counted, true, guesses)
                terms |= {(trait.name, term): table for term, table in counts._asdict().items()}
        return terms

    def with_official(
        self, measures: dict[str, Array], sums: Terms, all_right: Array | None
    ) -> dict[str, Array]:
        """Accuracies and errors, together with the measures that PAN makes of them or of `sums`.

        `all_right` is the share of authors whose classes are all right, if any trait has classes.
        """
        if rule := self._f1:
            counts = {
                name: f1.Counts(*(sums[name, term] for term in f1.Counts._fields))
                for name in rule.traits.values()
                if (name, "hits") in sums
            }
            return f1.official_scores(rule, counts) | measures
        if RMSE in measures and all_right is not None:
            return measures | {GLOBAL: (1 - measures[RMSE] + all_right) / 2}
        return measures

    def ranking(
        self, traits: Mapping[str, Sequence[Trait]], measures: Mapping[str, Mapping[str, Any]]
    ) -> tuple[Any, Any]:
        """The official ranking score, and the mean over only the languages that were entered.

        Both arguments are by language. The measures may be numbers, or arrays of resamples.
        """
        scores = []
        for lang in traits:
            names = self._ranked(traits[lang])
            if not names or not set(names) <= measures[lang].keys():
                return None, None
            scores.append(sum(measures[lang][name] for name in names) / len(names))
        due = self.edition.languages if self.edition and self.edition.ranks_all_languages else ()
        return sum(scores) / max(len(due), len(scores)), sum(scores) / len(scores)

    def ranking_rule(self, traits: Mapping[str, Sequence[Trait]]) -> str:
        """How `ranking` is computed, in words."""
        names = dict.fromkeys(name for lang in traits for name in self._ranked(traits[lang]))
        rule = f"mean of {' and '.join(names)}"
        if self.edition and self.edition.ranks_all_languages:
            languages = ", ".join(sorted(self.edition.languages))
            return f"{rule} over {languages}; a language not entered counts 0"
        return f"{rule} over {', '.join(traits)}"

    def _ranked(self, traits: Sequence[Trait]) -> list[str]:
        """The measures whose mean is one language's score. None, if the traits are all numbers."""
        names = [trait.name for trait in traits if not trait.numeric]
        rule = self.edition.ranking if self.edition else JOINT
        if self._f1 and any(trait.name in self._f1.traits.values() for trait in traits):
            return [rule]
        if rule == MEAN:
            return names
        if rule in names or (rule == GLOBAL and 0 < len(names) < len(traits)):
            return [rule]
        return [JOINT] if len(names) > 1 else names

    # Showing the scores.

    def titles(self, names: Iterable[str], numbers: Collection[str]) -> dict[str, str]:
        """The measures worth showing, with their titles. `numbers` are the numeric traits.

        PAN's combined measures mean nothing elsewhere: GLOBAL takes an RMSE of years from one.
        """
        hidden = {RMSE, GLOBAL} - set(self.edition.keys) if self.edition else {JOINT, RMSE, GLOBAL}
        return {
            name: f"{name} RMSE" if name in numbers and RMSE in hidden else name
            for name in names
            if name not in hidden
        }

    def is_official(self, measure: str) -> bool:
        """Whether the task's evaluator reports a measure."""
        keys = self.edition.keys if self.edition else ()
        return measure in (_MEASURE_OF_KEY.get(key, key) for key in keys)

    def missing_rule(self) -> str:
        """How authors with no prediction count, in words."""
        if self.skips_unpredicted:
            return "As in PAN's evaluator, only the authors with a prediction are scored."
        rule = "As in PAN's evaluators, a missing class counts as wrong"
        return f"{rule}, and a missing number adds no error." if self.has_rmse else f"{rule}."

    def official(self, languages: Mapping[str, ScoredLanguage]) -> list[tuple[str, str]]:
        """The keys and values of `evaluation.prototext`, language after language."""
        return [(key, value) for _, key, value in self._by_language(languages)]

    def unique(
        self, languages: Mapping[str, ScoredLanguage], ranking: float | None
    ) -> list[tuple[str, str]]:
        """`ranking`, then the official measures with their language in the key: `en_gender`.

        TIRA shows only the last of a repeated key. An evaluator that names no language keeps its
        keys.
        """
        unique = {} if ranking is None else {"ranking": self._written(ranking)}
        names_languages = not (self.edition and set(self.edition.keys).isdisjoint(_LANGUAGE_KEYS))
        for lang, key, value in self._by_language(languages):
            if key not in _LANGUAGE_KEYS:
                name = re.sub(r"\W+", "_", f"{lang}_{key}" if names_languages else key)
                name = re.sub("|".join(_SHORT_WORDS), lambda word: _SHORT_WORDS[word[0]], name)
                while name in unique:
                    name += "_"
                unique[name] = value
        return list(unique.items())

    def write_prototext(self, measures: Iterable[tuple[str, str]], folder: Path) -> None:
        """Write keys and values to `evaluation.prototext`, laid out as the evaluator does."""
        block = _PYTHON_BLOCK if self._is_json else _JAVA_BLOCK
        folder.mkdir(parents=True, exist_ok=True)
        text = "".join(block.format(key, value) for key, value in measures)
        write_whole(folder / "evaluation.prototext", text)

    def _by_language(
        self, languages: Mapping[str, ScoredLanguage]
    ) -> Iterator[tuple[str, str, str]]:
        order = [*(self.edition.languages if self.edition else ()), *languages]
        for lang in sorted(languages, key=order.index):
            scored = languages[lang]
            scores = {name: self._written(value) for name, value in scored.measures.items()}
            if self.edition is None:
                yield lang, "lang", lang
                yield from ((lang, key, value) for key, value in scores.items())
                continue
            facts = {
                "lang": lang,
                "genre": _word_in(scored.truth, _GENRES_IN_PATHS, "unknown"),
                "language": _word_in(scored.truth, tuple(LANGUAGE_NAMES), lang),
                "instances": str(scored.authors),
                "instancesDone": str(scored.predicted),
            }
            for key in self.edition.keys:
                if value := facts.get(key) or scores.get(_MEASURE_OF_KEY.get(key, key)):
                    yield lang, key, value

    def _written(self, value: float) -> str:
        """The evaluators of JSON Lines runs do not round."""
        return repr(float(value)) if self._is_json else four_decimals(value)


def four_decimals(value: float) -> str:
    """As the official evaluators round: a tie goes up, so 1/32 is 0.0313."""
    return str(Decimal(repr(float(value))).quantize(Decimal("0.0001"), ROUND_HALF_UP))


def _as_list(labels: pd.Series) -> list[Label | None]:
    """A column's labels, with None for those that are missing."""
    return [None if pd.isna(label) else label for label in labels]


def _word_in(path: Path, words: tuple[str, ...], default: str) -> str:
    """The word that stands nearest to the end of the path."""
    text = str(path.resolve()).lower()
    return max((word for word in words if word in text), key=text.rfind, default=default)
