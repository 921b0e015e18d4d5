"""A hook for MkDocs that lays the site out as the repository is, so one link serves both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_ON_THE_SITE = (
    "README.md",
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
    "docs/*.md",
    "docs/images/*",
    "examples/README.md",
    "examples/*.ipynb",
    "models/**/README.md",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root = Path(config.docs_dir).parent
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(root) for pattern in _ON_THE_SITE for path in root.glob(pattern)]
    ours = [
        File(p.as_posix(), str(root), config.site_dir, config.use_directory_urls) for p in paths
    ]
    return Files([*of_theme, *ours])
