"""What happened to each author of a run, as counts and warnings."""

import logging
from collections import Counter
from dataclasses import dataclass, field

logger = logging.getLogger(__name__)

_MOST_NAMED = 20
"""Authors named for one kind of warning. The rest are counted, or they would fill the screen."""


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


@dataclass
class RunReport:
    """The account of a whole run. It logs each warning as the tallies come in."""

    methods: dict[str, str] = field(default_factory=dict)
    """By language."""
    predicted: Counter[str] = field(default_factory=Counter)
    """By language."""
    failures: list[str] = field(default_factory=list)
    """Why each author or language that has no prediction has none."""
    _warned: Counter[str] = field(default_factory=Counter, repr=False)

    def fail(self, reason: str) -> None:
        """Record why some author or language has no prediction."""
        self.failures.append(reason)
        logger.warning("%s", reason)

    def add(self, tally: Tally) -> None:
        """Count a finished batch."""
        self.predicted[tally.lang] += tally.predicted
        for failure in tally.failures:
            self.fail(failure)
        for ids, condition in [
            (tally.empty, "no text, so the prediction is the prior"),
            (tally.cut, "more text than the limit, so only the latest is read"),
        ]:
            for id_ in ids[: max(_MOST_NAMED - self._warned[condition], 0)]:
                logger.warning("Author %r has %s.", id_, condition)
            self._warned[condition] += len(ids)

    def finish(self) -> None:
        """Log what could only be counted at the end."""
        for condition, count in self._warned.items():
            if count > _MOST_NAMED:
                logger.warning("%d more authors have %s.", count - _MOST_NAMED, condition)
