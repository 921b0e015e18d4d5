"""The quick mode of each reproduction."""

from click.testing import CliRunner

from reproduce import dan, hura
from tests import invented


def printed(main, *arguments, folder):
    options = ["--quick", "--jobs", 1, "--output", folder, "--cache", folder / "cache"]
    result = CliRunner().invoke(
        main, list(map(str, [*arguments, *options])), catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_dan_paper(corpus, tmp_path):
    stdout = printed(
        dan.main, invented.write_pan17(tmp_path / "train"), "--test", corpus, folder=tmp_path
    )
    for phrase in (
        "Figure 2",
        "| gender | bow-forest |",
        "(80.8)",
        "Section 4.1",
        "| en | joint |",
    ):
        assert phrase in stdout
    assert (tmp_path / "dan-depth.png").read_bytes().startswith(b"\x89PNG")


def test_the_hura_paper(tmp_path):
    stdout = printed(
        hura.main, invented.write_log(tmp_path / "log", count=48), "--repeats", 2, folder=tmp_path
    )
    for phrase in (
        "| Users | 48 |",
        "Tables 2 and 3: team",
        "| han |",
        "| query CNN only |",
        "Figure 5",
        "| least |",
    ):
        assert phrase in stdout
    assert (tmp_path / "hura.png").read_bytes().startswith(b"\x89PNG")
