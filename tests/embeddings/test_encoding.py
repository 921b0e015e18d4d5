"""The quick paths to token ids give what the plain ones do."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pan_profiler.embeddings import encoding as remembering
from pan_profiler.embeddings.encoding import distinct_ids, token_ids
from pan_profiler.embeddings.vectors import Embeddings, VectorTable
from pan_profiler.text.tokenizers import TOKENIZERS, get_tokenizer

WORDS = ["a", "end", ":)", "é"]
EMBEDDINGS = Embeddings(
    WORDS, VectorTable(np.eye(4, dtype="f")), VectorTable(np.empty((0, 4), dtype="f"))
)
PIECES = [*WORDS, "END", " ", "\n", "b", "B", "!", "http://x", "&amp;", "\0", "😀"]
AUTHORS = st.lists(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=4), max_size=3)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@given(AUTHORS)
def test_ids_spell_the_tokens_whatever_was_encoded_before(tokenizer, authors):
    ids, starts, unknown = token_ids(authors, tokenizer, EMBEDDINGS)
    texts = [get_tokenizer(tokenizer)(text) for author in authors for text in author]
    tokens = [token for text in texts for token in text]
    assert [[*WORDS, *unknown][i] for i in ids] == tokens
    assert np.diff(starts).tolist() == list(map(len, texts))
    assert unknown == list(dict.fromkeys(token for token in tokens if token not in WORDS))


def test_the_memory_of_chunks_is_bounded(monkeypatch):
    monkeypatch.setattr(remembering, "_MOST_REMEMBERED_CHARACTERS", 50)
    for number in range(100):
        assert token_ids([[f"a word{number}"]], "tweet", EMBEDDINGS)[2] == [f"word{number}"]
        assert len(remembering._memories[EMBEDDINGS].get("tweet", ())) < 50


@settings(max_examples=300)
@given(st.text("xdot_a13.,:;=/\\'&@#()[]<>^-!?*$|~\x7f", min_size=1))
def test_ascii_is_split_as_any_other_text(chunk):
    split = get_tokenizer("tweet").split_chunk
    assert split(chunk) == split(f"{chunk}\N{ZERO WIDTH SPACE}")  # which is no token, and no ASCII


@given(st.lists(st.sampled_from([0, 1, 2, 70_000, 2**31 - 1])))
def test_distinct_ids_are_numpys(ids):
    ids = np.array(ids, dtype=np.int64)
    expected = np.unique(ids, return_inverse=True, return_counts=True)
    assert [a.tolist() for a in distinct_ids(ids)] == [a.tolist() for a in expected]
