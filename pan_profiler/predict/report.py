"""What happened to each author of a run, as counts and warnings."""

from collections import Counter
from dataclasses import dataclass, field

from pan_profiler._util.messages import count, warn

_MOST_NAMED = 20
"""Authors named for one kind of warning. The rest are counted, or they would fill the screen."""
_FLAG_MEANINGS = {
    "no_text": "with no text",
    "few_texts": "with fewer texts than --min-texts",
    "other_language": "whose words are mostly not of the model's language",
    "not_a_person": "who seem to be bots or organisations",
}


@dataclass
class Tally:
    """The account of one batch."""

    lang: str
    predicted: int = 0
    failures: list[str] = field(default_factory=list)
    """Why each author who has no prediction has none."""
    empty: list[str] = field(default_factory=list)
    """The ids of authors with no text."""
    cut: list[str] = field(default_factory=list)
    """The ids of authors with more text than the limit."""
    flags: dict[str, int] = field(default_factory=dict)
    """How many authors have each flag."""


@dataclass
class RunReport:
    """The account of a whole run. It gives each warning as the tallies come in."""

    methods: dict[str, str] = field(default_factory=dict)
    """By language."""
    predicted: Counter[str] = field(default_factory=Counter)
    """By language."""
    failures: list[str] = field(default_factory=list)
    """Why each author or language that has no prediction has none."""
    flags: Counter[str] = field(default_factory=Counter)
    """How many authors have each flag."""
    _warned: Counter[str] = field(default_factory=Counter, repr=False)

    def fail(self, reason: str) -> None:
        """Record why some author or language has no prediction."""
        self.failures.append(reason)
        warn(reason)

    def add(self, tally: Tally) -> None:
        """Count a finished batch."""
        self.predicted[tally.lang] += tally.predicted
        self.flags.update(tally.flags)
        for failure in tally.failures:
            self.fail(failure)
        for ids, condition in [
            (tally.empty, "no text, so the prediction is the prior"),
            (tally.cut, "more text than the limit, so only the latest is read"),
        ]:
            for id_ in ids[: max(_MOST_NAMED - self._warned[condition], 0)]:
                warn(f"Author {id_!r} has {condition}.")
            self._warned[condition] += len(ids)

    def finish(self) -> None:
        """Warn of what could only be counted at the end."""
        for condition, authors in self._warned.items():
            if authors > _MOST_NAMED:
                warn(f"{authors - _MOST_NAMED} more authors have {condition}.")
        if self.flags:
            warn(f"Flagged, since their predictions should not be believed: {self.flag_counts()}.")

    def rows(self) -> list[dict[str, str | int]]:
        """Each language, its method, and how many authors were predicted."""
        return [
            {"lang": lang, "method": method, "authors": self.predicted[lang]}
            for lang, method in self.methods.items()
        ]

    def describe(self, verb: str) -> str:
        """A line for each language, such as `en: 12 authors predicted with stack`."""
        return "\n".join(
            f"{lang}: {count(self.predicted[lang], 'author')} {verb} with {method}"
            for lang, method in self.methods.items()
        )

    def flag_counts(self) -> str:
        """Such as `2 authors with no text (no_text)`."""
        return "; ".join(
            f"{count(self.flags[flag], 'author')} {meaning} ({flag})"
            for flag, meaning in _FLAG_MEANINGS.items()
            if self.flags[flag]
        )
