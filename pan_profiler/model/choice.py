"""Which model a user means, and which of its entries serves a language."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from shlex import quote

from pan_profiler._util.messages import warn
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import ModelError, UsageError
from pan_profiler.methods import METHODS, members_of, usual_name
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import MANIFEST, Entry, bundled_folder


def named_models() -> dict[str, Path]:
    """The other bundled models, each in a folder of its name within the default one."""
    manifests = sorted(bundled_folder().glob(f"*/{MANIFEST}"))
    return {manifest.parent.name: manifest.parent for manifest in manifests}


def find_model(place: str | PathLike[str] | None) -> Path:
    """The folder that a user means. A folder that exists wins over a bundled model's name."""
    if not place:
        return bundled_folder()
    return Path(place) if Path(place).is_dir() else named_models().get(str(place), Path(place))


def nearest_language(model: ModelFolder, lang: str) -> str:
    """`en-gb` is `en`, unless the model has that very code."""
    codes = (lang, lang.partition("-")[0])
    return next((code for code in codes if code in model.languages), lang)


def choose(model: ModelFolder, lang: str, method: str | None) -> Entry:
    """The entry of the named method, or else of the first in `METHODS` that the model holds."""
    lang, languages = nearest_language(model, lang), model.languages
    if lang == UNDETERMINED and len(languages) > 1 and lang not in languages:
        raise UsageError(
            f"The input names no language, and the model has {', '.join(languages)}. Give --lang."
        )
    if len(languages) == 1 and UNDETERMINED in (lang, *languages):
        lang = languages[0]
    held = {entry.method: entry for entry in model.entries if entry.lang == lang}
    method = method and usual_name(method)
    for name in [method] if method else [*METHODS, *held]:
        if name in held:
            return held[name]
    if method and held.keys() >= set(members_of(method)):
        return _even_blend(method, [held[name] for name in members_of(method)])
    bundled = model.path.resolve().is_relative_to(bundled_folder())
    target = "MODEL" if bundled else quote(str(model.path))
    raise ModelError(
        f"{model.path} has no {f'{method} ' if method else ''}model for {lang}. Train one with "
        f"`pan-profiler train -i CORPUS -o {target} --lang {lang}"
        f"{f' --method {method}' if method else ''}`"
        f"{', where MODEL may be a copy of that folder, and pass -m MODEL' if bundled else ''}."
    )


def _even_blend(method: str, members: list[Entry]) -> Entry:
    """Held-out scores are not saved, so weights can be fitted only in training."""
    first = members[0]
    remedy = f"Train with --method {method} to fit them."
    if any((m.traits, m.balanced) != (first.traits, first.balanced) for m in members):
        raise ModelError(
            f"The methods of {method} were trained for different traits or classes in "
            f"{first.lang}, so they cannot be blended. {remedy}"
        )
    warn(
        f"{first.lang}: the model has no fitted weights for {method}, so its methods count "
        f"equally. {remedy}"
    )
    unfitted = replace(first, weights=None, embeddings=None, config={}, calibration=None)
    return replace(unfitted, method=method, members=tuple(members))
