"""Our methods and the peers, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks import peer, report
from benchmarks.peer_folds import cross_validate_peer
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.evaluation.crossval import SystemScores, compare_with_best, cross_validate, opened
from pan_profiler.evaluation.folds import SplitDesign, systems
from pan_profiler.model.manifest import bundled_folder
from pan_profiler.training.recipe import Resources


@dataclass(frozen=True)
class Contest:
    """A corpus, and what is cross-validated on it."""

    folder: str
    design: SplitDesign
    methods: Sequence[str]
    peer_name: str
    peer_blocks: Sequence[dict[str, Any]]
    measures: Sequence[str]


_N_GRAM = (peer.WORDS, peer.CHARACTERS)
_PAN17 = Contest("", SplitDesign(5), ("stack",), "N-GrAM", _N_GRAM, ("gender", "variety", "joint"))
_SMALL = Contest("", SplitDesign(5, 5), ("stack",), "character SVM", (peer.CHARACTERS,), ("type",))
CONTESTS = {
    "ar": replace(_PAN17, folder="pan17/ar"),
    "en": replace(_PAN17, folder="pan17/en", methods=("stack", "hura", "stack+hura", "dan")),
    "es": replace(_PAN17, folder="pan17/es"),
    "blog-log": Contest(
        "blog-log",
        SplitDesign(5),
        ("stack",),
        "word SVM",
        (peer.WORDS,),
        ("gender", "age_group", "joint"),
    ),
    "pan15": Contest(
        "pan15",
        SplitDesign(5, 5),
        ("stack",),
        "N-GrAM features",
        _N_GRAM,
        ("gender", "joint", "RMSE", "GLOBAL"),
    ),
    "pan20": replace(_SMALL, folder="pan20"),
    "pan21": replace(_SMALL, folder="pan21"),
    "pan22": replace(_SMALL, folder="pan22", design=SplitDesign(5, 2)),
    "pan23": replace(_SMALL, folder="pan23", measures=("class", "subtask1")),
}


def run(name: str, data: Path, work: Path, resources: Resources) -> None:
    contest, cache = CONTESTS[name], resources.cache or work
    design, corpus = contest.design, data / contest.folder
    # The bundled embeddings are what training them would give, and that takes minutes.
    bundled = next(bundled_folder().glob("en/embeddings-*")) if "hura" in contest.methods else None
    with opened(corpus, ReadOptions(), cache) as labelled:
        ours = systems(contest.methods, "default", {}, {})
        experiment = cross_validate(labelled, ours, design, replace(resources, embeddings=bundled))
        results = experiment.results + [
            cross_validate_peer(
                contest.peer_name, contest.peer_blocks, labelled, lang, design, cache
            )
            for lang in labelled.sets
        ]
    compare_with_best(results, design)
    report.save(results, work / f"accuracy-{name}.json")
    title = f"{contest.folder}: {design.folds} folds, repeats: {design.repeats}."
    report.table(
        " ".join([title, *experiment.notes]),
        [
            "Language",
            "Method",
            *contest.measures,
            f"p ({contest.measures[-1]})",
            "Calibration error",
        ],
        (_row(result, contest.measures) for result in sorted(results, key=lambda r: r.lang)),
    )


def _row(result: SystemScores, names: Sequence[str]) -> list[str]:
    summaries = [result.measures.get(name) for name in names]
    last = result.measures[names[-1]]
    return [
        result.lang,
        result.system,
        *(f"{s.mean:.4f} ± {s.deviation:.3f}" if s else "-" for s in summaries),
        "best" if last.best else "-" if last.p is None else f"{last.p:.4f}",
        " / ".join(f"{error:.3f}" for error in result.calibration_error.values()) or "-",
    ]
