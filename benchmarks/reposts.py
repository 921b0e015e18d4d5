"""Whether a model that learnt from retweets answers alike for XML and for a table."""

import csv
from pathlib import Path

import pan_profiler
from benchmarks import report
from benchmarks.languages import ids_labelled, texts_by_id


def run(data: Path, work: Path, jobs: int) -> None:
    """Train on PAN 2019's English accounts, and predict those of its development set."""
    corpus, work = data / "pan19" / "en", work / "reposts"
    held_out = set((data / "pan19" / "dev-ids.list").read_text("utf-8").split())
    work.mkdir(parents=True, exist_ok=True)
    lines = (corpus / "truth.txt").read_text("utf-8").splitlines(keepends=True)
    truth, table = work / "truth.txt", work / "posts.csv"
    truth.write_text("".join(one for one in lines if one.split(":::")[0] not in held_out), "utf-8")
    model = pan_profiler.train(corpus, work / "model", truth=truth, jobs=jobs)

    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["user", "text"])
        for id_, texts in texts_by_id(corpus).items():
            writer.writerows((id_, text) for text in texts if id_ in held_out)

    rows = []
    for name, source in {"XML": corpus, "CSV": table}.items():
        bots = {one.id for one in model.profile_corpus(source) if one.labels["type"] == "bot"}
        kinds = (held_out.intersection(ids_labelled(corpus, kind)) for kind in ("human", "bot"))
        rows.append([name, *(f"{len(bots & ids) / len(ids):.3f}" for ids in kinds)])
    report.table("The share called a bot", ["Input", "People", "Bots"], rows)
