"""Every snippet of the README and the manual runs, unless its first line says what it needs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pan_profiler.cli import main
from tests.helpers import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run_and_links_resolve(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target

    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "tira").symlink_to(ROOT / "tira")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        assert language in (*RUNNERS, "text", "xml")
        if language in RUNNERS and not code.startswith("# Needs "):
            done = subprocess.run(
                [*RUNNERS[language], code],
                cwd=tmp_path,
                env=environment,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, code + done.stderr


def test_the_reference_names_every_option():
    reference = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for command in main.commands.values():
        for option in command.params:
            names = [name for name in option.opts if name.startswith("-")]
            assert not names or any(re.search(rf"[` \[]{name}\b", reference) for name in names), (
                names
            )
