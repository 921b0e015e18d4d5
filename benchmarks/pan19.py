"""`stack` on PAN 2019's development split, from XML and from a table."""

import csv
from pathlib import Path

import numpy as np

import pan_profiler
from benchmarks import report
from benchmarks.languages import texts_by_id


def run(data: Path, work: Path, jobs: int) -> None:
    """Train on PAN 2019's English accounts, and predict those of its development set."""
    corpus, work = data / "pan19" / "en", work / "pan19"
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

    true = {id_: labels for id_, *labels in (line.strip().split(":::") for line in lines)}
    rows = []
    for name, source in {"XML": corpus, "CSV": table}.items():
        profiles = [one for one in model.profile_corpus(source) if one.id in held_out]
        guessed = np.array([[one.labels["type"], one.labels["gender"]] for one in profiles])
        right = np.array([true[one.id] for one in profiles])
        is_bot, is_called_bot = right[:, 0] == "bot", guessed[:, 0] == "bot"
        shares = [*(guessed == right).mean(axis=0), is_called_bot[~is_bot].mean()]
        impossible = np.sum(is_called_bot != (guessed[:, 1] == "bot"))
        rows.append([name, *(f"{share:.4f}" for share in shares), impossible])
    header = ["Input", "Bot or human", "Gender", "People called bots", "Impossible answers"]
    report.table(f"Accuracy on {len(held_out):,} accounts", header, rows)
