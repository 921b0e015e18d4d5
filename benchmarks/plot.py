"""Accuracy against speed, from what `accuracy` and `speed` saved."""

import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks.speed import PEER

_AUTHORS = 3_600


def run(work: Path) -> None:
    results = json.loads((work / "accuracy-en.json").read_bytes())
    costs = json.loads((work / "speed.json").read_bytes())["prediction"]
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for result in results:
        name, joint = result["system"], result["measures"]["joint"]
        point = _AUTHORS / costs[name]["seconds"], joint["mean"]
        style = (
            {"fmt": "s", "color": "#666666"} if name == PEER else {"fmt": "o", "color": "#3465a4"}
        )
        axes.errorbar(*point, yerr=joint["deviation"], capsize=3, **style)  # type: ignore[arg-type]
        axes.annotate(name, point, xytext=(9, -3), textcoords="offset points")
    axes.set(
        xscale="log",
        xlabel="Authors predicted a second, whole process",
        ylabel="Joint accuracy ± deviation",
        title="PAN 2017, English: cross-validation and speed",
    )
    axes.margins(x=0.15)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(work / "accuracy-speed.png", dpi=130)
