"""The HTML pages, in headless Chromium."""

import pytest

from tests import invented
from tests.helpers import run
from tests.invented import author_xml, write

HOSTILE = "<script>document.title='run'</script><img src=x>"


def show(browser, path):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.locator("script, img").count() == 0
    return page


@pytest.mark.parametrize("method", ["hura", "stack"])
def test_explanations(browser, tmp_path, method):
    texts = ["صباح الخير يا جماعة", HOSTILE, "أنا مبسوطة أوي النهارده", "http://a.example/"]
    write(tmp_path / "c/ar/<b>.xml", author_xml(texts))
    write(tmp_path / "c/ar/empty.xml", author_xml([]))
    write(tmp_path / "c/ar/other.xml", author_xml(["x"]))
    run(
        "explain",
        "-i",
        tmp_path / "c",
        "-o",
        tmp_path / "p.html",
        "--method",
        method,
        "--author",
        "<b>",
        "--author",
        "empty",
    )
    page = show(browser, tmp_path / "p.html")
    assert page.locator("h2 bdi").all_inner_texts() == ["<b>", "empty"]
    assert "prove no cause" in page.inner_text("body")
    first = page.locator("table.texts").first
    assert "script" in first.inner_text()
    weights = [abs(float(text)) for text in first.locator("td:nth-child(2)").all_inner_texts()]
    assert weights == sorted(weights, reverse=True)
    directions = first.locator("td[dir]").evaluate_all(
        "all => all.map(e => getComputedStyle(e).direction)"
    )
    assert directions.count("rtl") == 2
    marks = first.locator(".w2, .w3, .w4, .w-2, .w-3, .w-4").evaluate_all(
        "all => all.map(e => getComputedStyle(e).textDecorationLine)"
    )
    assert marks
    assert "none" not in marks  # not by colour alone


def test_hundreds_of_authors_are_not_all_laid_out(browser, model, tmp_path):
    run(
        "explain",
        "-i",
        invented.write_pan17(tmp_path / "c", count=300),
        "-m",
        model,
        "-o",
        tmp_path / "p.html",
    )
    page = show(browser, tmp_path / "p.html")
    assert page.locator("section").count() == 300
    last = page.locator("section").last
    assert not last.locator("table.texts").first.is_visible()
    last.locator("summary").first.click()
    assert last.locator("table.texts").first.is_visible()


def test_the_evaluation_report(browser, tmp_path):
    rows = [
        ("female", "<i>x", "female"),
        ("female", "<i>x", "male"),
        ("male", "y", "male"),
        ("male", "y", "male"),
    ]
    truth = write(
        tmp_path / "truth.csv",
        "user,gender,team\n" + "".join(f"{i},{g},{t}\n" for i, (g, t, _) in enumerate(rows)),
    )
    scores = write(
        tmp_path / "s.csv",
        "id,lang,gender,team\n" + "".join(f"{i},en,{g},y\n" for i, (_, _, g) in enumerate(rows)),
    )
    run("evaluate", "-i", scores, "-t", truth, "--report", tmp_path / "r.html")
    page = show(browser, tmp_path / "r.html")
    assert (
        page.locator("table").first.locator("tr").nth(1).inner_text()
        == "gender\t0.7500\t0.2500 to 1.0000"
    )
    assert page.locator(".matrix").first.locator("tbody td").all_inner_texts() == [
        "1",
        "1",
        "0",
        "2",
    ]
    assert (
        "<i>x\t2\t0.5000" in page.locator("table", has_text="gender within each team").inner_text()
    )
