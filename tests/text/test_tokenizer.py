import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pan_profiler.text import ngrams
from pan_profiler.text.ngrams import KeyIndex, to_gaps
from pan_profiler.text.tokenizers import TOKENIZERS, get_tokenizer

tokenize = get_tokenizer("tweet")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("@Ann_1: see #BigDay https://t.co/x1 :-) <3", "@ann_1 : see #bigday :-) <3"),
        ("HTTP://A.EXAMPLE/B www.a.example/b www.a.example", "www . a . example"),
        ("❤️👨‍👩‍👧🏳️‍🌈🇳🇿👍🏽", "❤️ 👨‍👩‍👧 🏳️‍🌈 🇳🇿 👍🏽"),
        ("don’t don't", "don't don't"),
        ("man\u0303ana ma\xf1ana", "ma\xf1ana ma\xf1ana"),
        ("¿Qué tal? ¡Hola!", "¿ qué tal ? ¡ hola !"),
        ("كيف حالك؟ بخير، شُكْرًا", "كيف حالك ؟ بخير ، شُكْرًا"),
        ("नमस्ते दुनिया!", "नमस्ते दुनिया !"),
        ("9780262035613 1000000 3.14 1,000 AT&T; ok", "9780262035613 1000000 3.14 1,000 at&t ; ok"),
        ("you &amp; me &lt;3 &copy=1", "you & me <3 & copy = 1"),
        ("a\u200b \u200f \0 b\ud800", "a b"),
        ("北京天气 iphone", "北 京 天 气 iphone"),
        ("wait... what?!", "wait ... what ?!"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split(" ")


def test_agrees_with_nltk_on_an_ordinary_tweet():
    text = "@bob We can't wait for #Friday, it's 25 degrees :) http://t.co/abc"
    assert tokenize(text) == get_tokenizer("nltk")(text)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("http://a.example/" + "!?" * 10_000, 0),
        ("a." * 100_000, 200_000),
        ("7" * 1_000_000, 1),
        ("1," * 300_000, 2),
        ("www." * 100_000 + " /", 200_001),
        ("a" + "\u0301\u0316" * 300_000, 1),
        ("👍\u200d" * 90_000, 10_000),
    ],
    ids=range(7),
)
def test_input_that_would_never_end_in_quadratic_time(text, count):
    assert len(tokenize(text)) == count


@pytest.mark.parametrize("name", TOKENIZERS)
@given(st.text())
def test_tokens_are_lowercase_and_hold_no_space(name, text):
    for token in get_tokenizer(name)(text):
        assert token.split() == [token]
        assert token == token.lower()


@given(
    st.text(
        st.characters(
            categories=["Ll", "Nd", "Po", "Zs"], max_codepoint=0x6FF, exclude_characters="&/"
        )
    )
)
def test_no_visible_character_is_lost(text):
    text = unicodedata.normalize("NFC", text)
    assert "".join(tokenize(text)) == "".join(text.split())
    assert tokenize(unicodedata.normalize("NFD", text)) == tokenize(text)


def test_ngram_keys_equal_a_plain_integer_computation():
    def mix(value):
        value = (value + 1) * 0x9E3779B1 % 2**32
        return value ^ value >> 15

    def key(value, block):
        return value * 0x9E3779B1 % 2**32 >> 9 | block << 23

    step, text, keys = 0x01000193, "\nHi é😀\n", set()
    for start in range(len(text)):
        rolling = 0
        for character in text[start : start + 5]:
            rolling = rolling * step + mix(ord(character))
            keys.add(key(rolling, 0))
    words = [
        mix(sum(mix(ord(c)) * step**i for i, c in enumerate(word, 1))) for word in ("hi", "é", "😀")
    ]
    keys |= {key(word, 1) for word in words} | {
        key(words[i] * step + words[i + 1], 2) for i in (0, 1)
    }
    assert ngrams.count([ngrams.join(["Hi é😀"])], range(1, 6)).keys.tolist() == sorted(keys)

    long_word = mix(sum(mix(ord(c)) * step ** (i % 64 + 1) for i, c in enumerate("haa" * 50)))
    assert key(long_word, 1) in ngrams.count([ngrams.join(["so " + "Haa" * 50])], [1]).keys


@given(st.sets(st.integers(0, 4095)), st.lists(st.integers(0, 4095)))
def test_key_index_finds_each_row(keys, asked):
    keys = sorted(keys)
    index = KeyIndex.from_gaps(to_gaps(np.array(keys, dtype=np.uint32)), 4096)
    _, rows = index.find(np.array(asked, dtype=np.uint32))
    assert rows.tolist() == [keys.index(key) for key in asked if key in keys]
