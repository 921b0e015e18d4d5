"""Which members `stack` fits, for a large corpus and for a small one."""

from dataclasses import dataclass, replace

from pan_profiler.data import Trait
from pan_profiler.methods.base import HELD_OUT_FOLDS
from pan_profiler.methods.stack.features import Scale


@dataclass(frozen=True)
class MemberKind:
    """A member's kernel is that of the scaled n-grams, plus a share of that of habits."""

    scale: Scale | None
    habits: float = 0
    is_correction: bool = False
    """It takes one step, which gives the difference of the classes' means. The other members lean
    on that direction too much, so its weight may be negative."""


LineUp = tuple[MemberKind, ...]
"""Members that are blended. The first gives the norm that all share."""


@dataclass(frozen=True)
class Plan:
    """All that depends on whether a corpus is small."""

    saturation: float
    folds: int
    ridge_share: float
    """Of the penalty that the settings give."""
    for_classes: LineUp
    for_numbers: LineUp
    habits_in_each: float
    """The share of habits in every member's kernel. With 0, they are a member of their own."""
    price_of_habits: float
    """How much they must lower an author's out-of-fold loss, since they slow prediction."""

    def line_ups(self, trait: Trait) -> list[LineUp]:
        """A trait's members without habits, and with them."""
        plain = self.for_numbers if trait.numeric else self.for_classes
        if self.habits_in_each:
            return [plain, tuple(replace(kind, habits=self.habits_in_each) for kind in plain)]
        return [plain, (*plain, MemberKind(None, habits=1))]


_ALL, _MOSTLY_WORDS, _WORDS = (0.33, 0.43, 0.24), (0.25, 0.6, 0.15), (0, 1, 0)

LARGE = Plan(
    saturation=1,
    folds=HELD_OUT_FOLDS,
    ridge_share=1,
    for_classes=(
        MemberKind(Scale(_ALL, by_labels=1)),
        MemberKind(Scale(_ALL)),
        MemberKind(Scale(_WORDS), is_correction=True),
    ),
    for_numbers=(MemberKind(Scale(_ALL)),),
    habits_in_each=0,
    price_of_habits=0.005,
)

SMALL = Plan(
    saturation=10,
    folds=10,
    ridge_share=1 / 6,
    for_classes=(MemberKind(Scale(_MOSTLY_WORDS)), MemberKind(Scale(_MOSTLY_WORDS, by_labels=0.5))),
    for_numbers=(MemberKind(Scale(_MOSTLY_WORDS)),),
    habits_in_each=0.15,
    price_of_habits=0,
)
"""A fit without a quarter of a few authors would be too unlike the whole one. Their labels are too
few to scale n-grams alone, and their held-out scores too noisy to weigh habits apart."""
