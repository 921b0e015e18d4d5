"""`sample`: draw the authors to label."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from pan_profiler._util.messages import inform
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.api.arguments import Input, Place, Reading, as_file, as_names, as_path
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command
from pan_profiler.api.sampling import check_sheet, draw, sheet_traits, write_sheet
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.labels import CHANCE, TEXTS
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Period, Trait
from pan_profiler.errors import UsageError
from pan_profiler.groups.population import Grouping
from pan_profiler.groups.sampling import Draw
from pan_profiler.reports.sample import summary

if TYPE_CHECKING:
    pass


class Sample(Result):
    """The authors whom `sample` drew.

    Its frame is the sheet. Once its empty columns are filled in, it serves as a `truth`.

    Attributes:
        failures: Why each author who could not be read, and so not be drawn, could not.
    """

    def __init__(self, drawn: Draw, traits: Sequence[Trait], sheet: Path | None) -> None:
        blanks = dict.fromkeys(trait.name for trait in traits)
        rows = [
            {"id": author.id, **blanks, CHANCE: author.chance, TEXTS: author.texts}
            for author in drawn.authors
        ]
        super().__init__(rows, rows, summary(drawn, traits, sheet), title="Sample")
        self.failures = drawn.failures


@command
def sample(
    corpus: Input,
    n: int,
    output: Place | None = None,
    *,
    by: str | Sequence[str] | None = None,
    per: Period | None = None,
    traits: Sequence[str] = (),
    model: Model | Place | None = None,
    seed: int = 0,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Sample:
    """Draw authors at random for someone to label, with their texts and no prediction.

    The draw is systematic sampling with unequal probabilities (Madow, 1949), so each author's
    stated chance is exact, even if they are in several groups.

    Args:
        corpus: A file, folder or data frame of posts.
        n: How many authors to draw in all. The groups share them equally.
        output: A `.csv` or `.xlsx` to write the sheet to.
        by: The column or columns whose values are the groups, as for `shares`.
        per: Groups by `day`, `week`, `month`, `quarter` or `year` too, as for `shares`.
        traits: The empty columns. Without them, the model's traits.
        model: An opened model, or what `load` takes. It only names the traits and their classes.
        seed: Of the draw.
        force: Replace a file that is not ours. A sheet with a label in it is never replaced.
        **reading: How to read the corpus: the command line's options of the same names.

    Returns:
        The sample, whose `to_frame()` is the sheet.

    Raises:
        ProfilerError: The corpus cannot be read, or the sheet cannot be written.
    """
    if n < 1 or n % 1 or seed < 0:
        raise UsageError("n must be a whole number of authors from 1 up, and seed from 0 up.")
    folder, sheet = chosen_model(model).folder, as_path(output)
    grouping, options = Grouping(as_names(by or ()), per), ReadOptions(**reading)
    with scratch_folder() as scratch:
        path = as_file(corpus, scratch)
        if sheet:
            check_sheet(sheet, path, force)
        opened = open_corpus(
            Source(
                path,
                options,
                scratch,
                sheet,
                grouping.columns,
                languages=folder.languages if "lang" in grouping.by else (),
                per_post=bool(grouping.names),
            )
        )
        if opened.summary:
            inform(opened.summary)
        wanted = sheet_traits(as_names(traits), folder.entries, opened.languages)
        drawn = draw(opened, int(n), grouping, seed)
        if sheet:
            check_sheet(sheet, path, force)  # it may have been filled in meanwhile
            write_sheet(sheet, [trait.name for trait in wanted], drawn.authors)
    return Sample(drawn, wanted, sheet)
