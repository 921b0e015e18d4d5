"""Our methods and the peers, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks import peer, report
from benchmarks.peer_folds import cross_validate_peer
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.experiments.crossval import cross_validate, opened
from pan_profiler.experiments.design import Design, systems
from pan_profiler.experiments.results import Result, compare_with_best
from pan_profiler.training.recipe import Resources


@dataclass(frozen=True)
class Contest:
    folder: str
    design: Design
    methods: Sequence[str]
    peer_name: str
    peer_blocks: Sequence[dict[str, Any]]
    measures: Sequence[str]


_N_GRAM = (peer.WORDS, peer.CHARACTERS)
_EN = Contest(
    "pan17/en",
    Design(5, 2),
    ("stack", "hura", "dan"),
    "N-GrAM",
    _N_GRAM,
    ("gender", "variety", "joint"),
)
CONTESTS = {
    "ar": replace(_EN, folder="pan17/ar", methods=("stack",)),
    "en": _EN,
    "es": replace(_EN, folder="pan17/es", methods=("stack",)),
    "blog-log": Contest(
        "blog-log", Design(5), ("stack", "hura"), "word SVM", (peer.WORDS,), ("gender", "age_group")
    ),
    "pan15": Contest(
        "pan15",
        Design(5, 5),
        ("stack",),
        "N-GrAM features",
        _N_GRAM,
        ("gender", "joint", "RMSE", "GLOBAL"),
    ),
}


def run(name: str, data: Path, work: Path, resources: Resources) -> None:
    contest = CONTESTS[name]
    with opened(data / contest.folder, ReadOptions(), resources.cache) as labelled:
        ours = systems(contest.methods, "default", {}, {})
        experiment = cross_validate(labelled, ours, contest.design, resources)
        results = experiment.results + [
            cross_validate_peer(
                contest.peer_name,
                contest.peer_blocks,
                lang,
                part,
                contest.design,
                resources.cache or work,
            )
            for lang, part in labelled.sets.items()
        ]
    compare_with_best(results, contest.design)
    report.save(results, work / f"accuracy-{name}.json")
    design = contest.design
    report.table(
        " ".join(
            [
                f"{contest.folder}: {design.folds} folds, repeats: {design.repeats}.",
                *experiment.notes,
            ]
        ),
        [
            "Language",
            "Method",
            *contest.measures,
            f"p ({contest.measures[-1]})",
            "Calibration error",
        ],
        (_row(result, contest.measures) for result in sorted(results, key=lambda r: r.lang)),
    )


def _row(result: Result, names: Sequence[str]) -> list[str]:
    found = [result.measures.get(name) for name in names]
    last = result.measures[names[-1]]
    return [
        result.lang,
        result.system,
        *(f"{own.mean:.4f} ± {own.deviation:.3f}" if own else "-" for own in found),
        "best" if last.best else "-" if last.p is None else f"{last.p:.4f}",
        " / ".join(f"{error:.3f}" for error in result.calibration_error.values()) or "-",
    ]
