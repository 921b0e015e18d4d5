"""Figures and pages as files: what they name, and that users' text stays text in them."""

import pytest
from lxml import etree

import pan_profiler
from pan_profiler.reports.charts import Axis, LinePlot, Point, Series, draw, render
from tests import invented
from tests.helpers import run
from tests.noisy import write_rows

NAMES = ["$a_b$", "$\\oops{$", "<b>&amp;", "_first", "北京"]


@pytest.fixture
def posts(tmp_path):
    people = invented.people([("female", "male"), ("canada",)], count=30, seed=1)
    rows = [
        {"author": id_, "text": text, "site": NAMES[place % len(NAMES)]}
        for place, (id_, _, texts) in enumerate(people)
        for text in texts
    ]
    return write_rows(tmp_path / "posts.csv", rows)


def texts_in(svg):
    return {node.text for node in etree.fromstring(svg).iter("{*}text")}


def test_a_groups_name_is_no_formula_and_no_markup(posts, model, tmp_path):
    figure, page = tmp_path / "f.svg", tmp_path / "p.html"
    command = ("shares", "-i", posts, "-m", model, "--by", "site", "--trait", "gender")
    run(*command, "--figure", figure, "--report", page)
    assert texts_in(figure.read_bytes()) >= set(NAMES)
    footer = page.read_text(encoding="utf-8").partition("<footer")[2]
    assert f"pan-profiler {pan_profiler.__version__}" in footer
    assert "Model: " in footer
    assert f"pan-profiler shares -i {posts} -m {model} --by site" in footer

    before = figure.read_bytes()
    run(*command, "--figure", figure, "--report", page)
    assert figure.read_bytes() == before


def test_a_legend_keeps_every_name():
    series = [Series(name, [Point(0, 0), Point(1, 1)]) for name in [*NAMES, "a\x00b"]]
    svg = render(draw([LinePlot("$t$", Axis("$x$"), Axis("$y$"), series)]), "svg")
    assert texts_in(svg) >= {*NAMES, "a\\x00b", "$t$", "$x$", "$y$"}


@pytest.mark.parametrize(
    ("suffix", "start", "edit"),
    [
        ("svg", b"<?xml", (b"female", b"women")),
        ("pdf", b"%PDF", (b"/Producer (Matplotlib", b"/Producer (An editor")),
        ("PNG", b"\x89PNG", (b"Software\0pan-profiler", b"Software\0an editor")),
    ],
)
def test_a_figure_replaces_only_our_own_as_we_wrote_it(posts, model, tmp_path, suffix, start, edit):
    result, path = pan_profiler.shares(posts, model, traits=["gender"]), tmp_path / f"f.{suffix}"
    path.write_bytes(b"mine")
    with pytest.raises(pan_profiler.ProfilerError, match="--force"):
        result.save_figure(path)
    assert path.read_bytes() == b"mine"
    result.save_figure(path, force=True)
    result.save_figure(path)
    assert path.read_bytes().startswith(start)
    path.write_bytes(path.read_bytes().replace(*edit))
    with pytest.raises(pan_profiler.ProfilerError, match="--force"):
        result.save_figure(path)
