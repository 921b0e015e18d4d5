import csv
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner
from lxml import etree

from pan_profiler.cli import main
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLES = ROOT / "examples"
PROFILER = [sys.executable, "-m", "pan_profiler"]


def run(*arguments, status=0):
    """Run a command in this process. An exception that would show a traceback fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, status=0):
    return json.loads(run(*arguments, "--json", status=status).stdout)


def start(*arguments, **options):
    command = [*PROFILER, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def predictions(folder):
    roots = (etree.parse(path).getroot() for path in folder.rglob("*.xml"))
    return {root.get("id"): dict(root.attrib) for root in roots}


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def texts_of(path, **options):
    with TemporaryDirectory() as scratch:
        corpus = open_corpus(Source(path, ReadOptions(**options), Path(scratch)))
        authors = (part.read(i) for part in corpus.languages.values() for i in range(len(part)))
        return {author.id: list(author.texts) for author in authors}
