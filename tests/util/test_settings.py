from dataclasses import dataclass

from pan_profiler._util.settings import changed, setting


@dataclass(frozen=True)
class Config:
    name: str = "plain"
    bounded: str = setting("plain")
    choice: str = setting("a", among=("a", "b"))


def test_free_text_keeps_its_case_and_a_choice_need_not():
    changes = {"name": "Org/My Model", "bounded": "TRUE", "choice": "B"}
    assert changed(Config(), changes) == Config("Org/My Model", "TRUE", "b")
