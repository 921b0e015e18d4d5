"""A researcher in a notebook: data frames in and out, and no file but the model's folder."""

import pandas as pd

import pan_profiler
from tests import invented


def frame(seed):
    people = invented.people([("female", "male")], count=40, seed=seed)
    return pd.DataFrame(
        {"author": id_, "text": text, "gender": labels[0], "site": "ab"[place < 20]}
        for place, (id_, labels, texts) in enumerate(people)
        for text in texts
    )


def shown(result):
    """The result's frame, once it is seen to have what every result has."""
    assert isinstance(result.warnings, list)
    assert result._repr_html_().lstrip().startswith("<")
    frame = result.to_frame()
    assert isinstance(frame, pd.DataFrame)
    return frame


def test_from_a_frame_to_frames_through_every_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training, labelled = frame(0), frame(1)
    posts = labelled.drop(columns="gender")
    truth = labelled[["author", "gender"]].drop_duplicates()

    assert shown(pan_profiler.validate(posts, lang="en")).authors.tolist() == [40]
    model = pan_profiler.train(training, "model", traits=["gender"], lang="en")
    scores = model.predict(posts)
    assert scores.set_index("id").gender.to_dict() == truth.set_index("author").gender.to_dict()

    measures = shown(pan_profiler.evaluate(scores, truth))
    assert measures.accuracy.tolist() == [1]
    folds = pan_profiler.crossval(training, traits=["gender"], folds=2)
    assert shown(folds).query("measure == 'gender'")["mean"].tolist() == [1]
    always_male = scores[["id", "lang"]].assign(gender="male")
    pairs = shown(pan_profiler.compare([scores, always_male], truth))
    assert abs(pairs.query("measure == 'gender'").difference.iloc[0]) == 0.5

    markers = shown(pan_profiler.markers(posts, truth=truth))
    assert set(markers["class"]) == {"female", "male"}
    assert set(shown(pan_profiler.explain(posts, model)).id) == set(truth.author)

    sheet = shown(pan_profiler.sample(posts, 30, model=model))
    sheet["gender"] = sheet.id.map(truth.set_index("author").gender)
    shares = pan_profiler.shares(posts, model, by="site", truth=sheet)
    assert shown(shares).eval("low < 0.5 < high").tolist() == [True] * 4
    assert shares.plot().axes

    assert [path.name for path in tmp_path.iterdir()] == ["model"]
