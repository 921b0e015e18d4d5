"""The large packages that only some methods need, and what to say where one is absent."""

from importlib.util import find_spec

from pan_profiler.errors import UsageError

_INSTALLED_AS = {
    "torch": "torch",
    "fasttext": "fasttext-community",
    "transformers": "'pan-profiler[encoder]'",
}


def require_packages(purpose: str, *packages: str) -> None:
    """Raise a `UsageError` if `purpose` lacks one of these packages. None is imported."""
    if absent := [package for package in packages if not _is_installed(package)]:
        raise UsageError(
            f"{purpose} needs {' and '.join(absent)}: run `pip install "
            f"{' '.join(_INSTALLED_AS[package] for package in absent)}`, or use --method stack."
        )


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ImportError:  # an import hook may refuse a package by raising
        return False
