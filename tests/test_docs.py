"""Every snippet of the README and the manual runs, unless its first line says what it needs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import pan_profiler
from pan_profiler.cli import main
from tests.helpers import EXAMPLES, ROOT, run

PAGES = sorted(
    page
    for pattern in ("*.md", "docs/*.md", "examples/*.md", "models/**/*.md")
    for page in ROOT.glob(pattern)
)
CODE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return CODE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page))
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    return [
        f"{target.name}#{anchor}"
        for target, anchor in targets
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


def test_a_lost_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `--by` option\n[1](#the---by-option) [2](a.md#gone) [3](b.md)")
    assert broken_links(page) == ["a.md#gone", "b.md#"]


@each_page
def test_only_the_list_of_model_formats_names_a_commit(page):
    commits = re.findall(r"\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7}\b", prose(page))
    assert page.name == "model-format.md" or commits == []


@each_page
def test_snippets_run(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "tira").symlink_to(ROOT / "tira")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    for language, code in CODE.findall(text):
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


def test_the_readme_shows_what_its_command_prints(tmp_path, monkeypatch):
    blocks = CODE.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    place = [language for language, _ in blocks].index("text")
    command = blocks[place - 1][1].replace("\\\n", "").splitlines()[-1].split()[1:]
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    assert run(*command).stdout.startswith(blocks[place][1])


def test_the_reference_names_every_option():
    reference = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for command in main.commands.values():
        for option in command.params:
            names = [name for name in option.opts if name.startswith("-")]
            assert not names or any(re.search(rf"[` \[]{name}\b", reference) for name in names), (
                names
            )


def test_the_api_reference_has_every_public_name():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^::: pan_profiler\.(\w+)$", reference, re.MULTILINE)) == set(
        pan_profiler.__all__
    )


def test_the_citation_and_the_changelog_name_this_version():
    version = pan_profiler.__version__
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert re.search(r"^## (\S+)", prose(ROOT / "CHANGELOG.md"), re.MULTILINE)[1] == version


def test_the_notebook_runs_from_a_frame_to_figures(tmp_path):
    notebook = nbformat.read(EXAMPLES / "from-posts-to-a-figure.ipynb", as_version=4)
    (tmp_path / "forums").symlink_to(EXAMPLES / "forums")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) >= 3
    assert any("gender[T.male]" in data.get("text/html", "") for data in shown)
    assert (tmp_path / "shares.pdf").read_bytes().startswith(b"%PDF")
