"""What `validate` prints, and what a notebook shows of it."""

from collections.abc import Iterator, Sequence

from pan_profiler._util.messages import count, in_language, joined, some
from pan_profiler.evaluation.validation import CorpusCheck, LanguageSummary
from pan_profiler.reports.document import Block, Remark, Table


def summary(found: CorpusCheck, warnings: Sequence[str]) -> Iterator[str]:
    """The verdict and the faults, then how the input was read, and each language's authors."""
    yield "\n".join([*_verdict(found), *(_problems(found, warnings) or ["Nothing is wrong."])])
    yield "\n".join([_title(found), *_reading(found)])
    for lang, language in found.languages.items():
        lines = (f"  {name}: {values}" for name, values in _distributions(language))
        yield "\n".join([_caption(lang, language), *lines])


def display(found: CorpusCheck, warnings: Sequence[str]) -> Iterator[Block]:
    """The same, with what is wrong first and a table for each language."""
    yield from map(Remark, _problems(found, warnings))
    yield f"{_title(found)}. {found.summary}"
    for lang, language in found.languages.items():
        yield Table(_caption(lang, language), ["", "distribution"], _distributions(language), 2)
    yield from _verdict(found)


def _title(found: CorpusCheck) -> str:
    return f"{found.layout}, edition {found.edition}" if found.edition else found.layout


def _caption(lang: str, language: LanguageSummary) -> str:
    return in_language(lang, f"{count(language.authors, 'author')}, {language.labelled:,} labelled")


def _distributions(language: LanguageSummary) -> list[tuple[str, str]]:
    return [
        (name, ", ".join(f"{key} {round(value, 3):,}" for key, value in values.items()))
        for name, values in {"texts per author": language.texts, **language.traits}.items()
    ]


def _problems(found: CorpusCheck, warnings: Sequence[str]) -> list[str]:
    return [
        *(f"Error: {text}" for text in found.errors),
        *(f"Warning: {text}" for text in warnings),
    ]


def _reading(found: CorpusCheck) -> Iterator[str]:
    if report := found.account:
        for way in report.readings:
            yield f"  layout: {way.layout}\n    author: {way.author}\n    text: {way.text}"
            yield f"    time: {way.time or 'none, so the order is that of the file'}"
        yield f"  {count(report.rows, 'row')} in {count(report.files, 'file')}"
        yield f"    read: {report.texts:,}"
        if report.private_channels:
            yield f"      {report.privacy}"
        yield from (f"    left out: {reason}" for reason in report.reasons)
        if report.quoted_lines:
            yield f"  quoted lines left out: {report.quoted_lines:,}"
        if report.passed_over:
            yield f"  files passed over: {some(report.passed_over)}"
    elif found.summary:
        yield f"  {found.summary}"


def _verdict(found: CorpusCheck) -> Iterator[str]:
    if found.accepted is None:
        return
    outcome = "passed" if found.accepted else "failed"
    yield f"The run {outcome} the checks of its {joined(found.checked)}."
    if found.official:
        yield f"The official evaluator would {'' if found.accepted else 'not '}accept the run."
    else:
        yield "We know of no public evaluator for this task, so TIRA's own checks may differ."
