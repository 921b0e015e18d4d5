"""Invented posts that tell their authors' traits only weakly, as real ones do."""

import csv
import random

from tests.invented import FILLER

TEAM_WORDS = {"red": "crimson", "blue": "azure"}
TRAITS = ("--trait", "team", "--trait", "age:number", "--lang", "en")


def authors(count, red=0.5, ages=(20, 60), posts=6, seed=0, habit=0.0, **columns):
    """A row a post. With `habit`, everyone says `crimson` more often, as in another genre."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        team, age = "red" if number < round(red * count) else "blue", rng.randint(*ages)
        for _ in range(posts):
            says_red = rng.random() < (0.66 if team == "red" else 0.34) + habit
            says_old = rng.random() < (age - 10) / 60 + habit
            words = ["crimson" if says_red else "azure", "pension" if says_old else "homework"]
            text = " ".join(rng.sample(FILLER, 4) + words)
            author = f"s{seed}n{number}"
            rows.append({"author": author, "text": text, "team": team, "age": age, **columns})
    return rows


def write_rows(path, rows, columns=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def mean_age(rows):
    return sum(row["age"] for row in rows) / len(rows)
