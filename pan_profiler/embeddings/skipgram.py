"""Train subword embeddings on authors' texts, with fastText's skip-gram. No label is used.

fastText runs in a child process, because it holds the interpreter until it is done and ignores
Ctrl-C.
"""

import hashlib
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pan_profiler._util import progress
from pan_profiler._util.cache import is_cached, new_entry
from pan_profiler._util.settings import setting
from pan_profiler._util.system import require_packages
from pan_profiler.data import Texts
from pan_profiler.embeddings.files import read_embeddings
from pan_profiler.embeddings.vectors import LONGEST_WORD, Embeddings
from pan_profiler.errors import ModelError, TrainingError
from pan_profiler.text.tokenizers import get_tokenizer

_PILES = 64
_MIXED_LINE = 30
_LABEL_PREFIX = "__label__"  # fastText takes such a token for a label

_PERCENT = re.compile(r"Progress:\s*([\d.]+)%")

# The child has no thread free to watch its parent, so on Linux the kernel does (PR_SET_PDEATHSIG).
_CHILD = """
import ctypes, json, sys
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(1, 9)
import fasttext
fasttext.train_unsupervised(sys.argv[1], **json.loads(sys.argv[3])).save_model(sys.argv[2])
"""


@dataclass(frozen=True)
class EmbeddingConfig:
    dim: int = setting(128, least=1)
    window: int = setting(10, least=1)
    negatives: int = setting(5, least=1)
    epochs: int = setting(6, least=1)
    learning_rate: float = 0.05
    buckets: int = 80_000
    """Hash buckets for character n-grams. With 0 there are no n-grams, which is word2vec."""
    min_n: int = setting(3, least=1)
    max_n: int = setting(6, least=1)
    min_count: int = setting(3, least=1)
    author_context: float = setting(0.5, most=1)
    """The share of texts whose words are shuffled among their author's."""
    min_authors: int = 5
    """A word that fewer authors use is not stored, and gets its vector from its n-grams."""
    quantize: bool = True

    def fasttext_arguments(self) -> dict[str, float]:
        return {
            "dim": self.dim,
            "ws": self.window,
            "neg": self.negatives,
            "epoch": self.epochs,
            "lr": self.learning_rate,
            "bucket": self.buckets,
            "minn": self.min_n if self.buckets else 0,
            "maxn": self.max_n if self.buckets else 0,
            "minCount": self.min_count,
        }


# Where a paper is silent, these take the default of the tool that it used.
DAN_PAPER_EMBEDDINGS = EmbeddingConfig(
    dim=300,
    window=10,
    negatives=20,
    epochs=15,
    buckets=2_000_000,
    min_count=5,
    author_context=0,
    min_authors=0,
    quantize=False,
)
HURA_PAPER_EMBEDDINGS = EmbeddingConfig(
    dim=200,
    window=5,
    negatives=5,
    epochs=5,
    learning_rate=0.025,
    buckets=0,
    min_count=5,
    author_context=0,
    min_authors=0,
    quantize=False,
)


def train_embeddings(
    authors: Sequence[Texts],
    tokenizer: str,
    config: EmbeddingConfig,
    *,
    seed: int,
    threads: int,
    scratch: Path,
    store: Path,
) -> Embeddings:
    """Train, or reuse what `store` holds for the very same lines, settings and threads."""
    require_packages("Training embeddings", "fasttext")
    lines, vocabularies = scratch / "lines.txt", scratch / "vocabularies.txt"
    rng = random.Random(seed)
    tokenize = get_tokenizer(tokenizer)

    def all_lines() -> Iterator[str]:
        with vocabularies.open("w", encoding="utf-8") as file:
            for author in progress.track(authors, "Tokenizing", len(authors)):
                texts = [[t for t in tokenize(text) if _is_word(t)] for text in author]
                print(*{token for text in texts for token in text}, file=file)
                yield from _author_lines(texts, config.author_context, rng)

    digest = _write_shuffled(all_lines(), lines, rng)
    _require_vocabulary(lines, config.min_count)
    arguments = config.fasttext_arguments()
    model = store / f"embeddings-{_cache_key(digest, arguments, threads)}.bin"
    if not is_cached(model):
        with new_entry(model) as temporary:
            _run_fasttext(lines, temporary, arguments, threads)
    try:
        embeddings = read_embeddings(model)
    except ModelError as error:
        model.unlink()  # fastText does not notice a failed write
        raise TrainingError(
            f"The embeddings in {store} were cut short. Is the disk full?"
        ) from error

    users: Counter[str] = Counter()
    with vocabularies.open(encoding="utf-8") as file:
        for line in file:
            users.update(filter(embeddings.index.__contains__, line.split()))
    return embeddings.pruned([users[word] >= config.min_authors for word in embeddings.words])


def _is_word(token: str) -> bool:
    return len(token) <= LONGEST_WORD and not token.startswith(_LABEL_PREFIX)


def _author_lines(texts: list[list[str]], share: float, rng: random.Random) -> Iterator[str]:
    """A line a text. A share of the texts is mixed word by word, so the context is the author."""
    mixed: list[str] = []
    for tokens in texts:
        if rng.random() < share:
            mixed += tokens
        elif tokens:
            yield " ".join(tokens) + "\n"
    rng.shuffle(mixed)
    for start in range(0, len(mixed), _MIXED_LINE):
        yield " ".join(mixed[start : start + _MIXED_LINE]) + "\n"


def _write_shuffled(lines: Iterable[str], path: Path, rng: random.Random) -> str:
    """Shuffle on disk, a pile at a time, and return the result's digest.

    Corpora come grouped by label. In that order, fastText's falling learning rate writes the label
    into the vectors, and cross-validation reads far too high.
    """
    digest = hashlib.sha256()
    with ExitStack() as stack:
        names = [path.with_suffix(f".{number}") for number in range(_PILES)]
        piles = [stack.enter_context(name.open("w+b")) for name in names]
        for line in lines:
            rng.choice(piles).write(line.encode())
        with path.open("wb") as file:
            for pile in piles:
                pile.seek(0)
                part = pile.readlines()
                pile.truncate(0)
                rng.shuffle(part)
                file.write(content := b"".join(part))
                digest.update(content)
    return digest.hexdigest()


def _require_vocabulary(lines: Path, min_count: int) -> None:
    """fastText samples for ever for a negative word if it knows only one."""
    counts: Counter[bytes] = Counter()
    frequent = set()
    with lines.open("rb") as file:
        for line in file:
            counts.update(words := line.split())
            frequent |= {word for word in words if counts[word] >= min_count}
            if len(frequent) >= 2:
                return
    raise TrainingError(
        f"Fewer than two words occur {min_count} times, which is too little for embeddings. "
        "Give more text, or --embeddings FILE, or use --method stack."
    )


def _cache_key(lines_digest: str, arguments: dict[str, float], threads: int) -> str:
    """A digest of all that decides the vectors. Threads update them in a race, so they count."""
    from importlib.metadata import version  # slow to import, and prediction has no need of it

    causes = [lines_digest, arguments, threads, version("fasttext-community"), _CHILD]
    return hashlib.sha256(json.dumps(causes).encode()).hexdigest()[:24]


def _run_fasttext(lines: Path, model: Path, arguments: dict[str, float], threads: int) -> None:
    """Train on a file of tokenized lines and write fastText's `.bin` to `model`."""
    options = json.dumps({**arguments, "thread": threads, "verbose": 2})
    command = [sys.executable, "-P", "-c", _CHILD, str(lines), str(model), options]
    last, done = "", 0.0
    # On one thread fastText reports no progress.
    with (
        progress.task("Training embeddings", 100 if threads > 1 else None) as advance,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as child,
    ):
        try:
            for line in child.stderr or ():
                last = line.strip() or last
                if percent := _PERCENT.search(line):
                    advance(float(percent[1]) - done)
                    done = float(percent[1])
        except BaseException:
            child.kill()
            raise
    if "NaN" in last:
        raise TrainingError("The embeddings became NaN. Lower embeddings.learning_rate with --set.")
    if child.returncode:
        reason = last if child.returncode > 0 else "it was killed, perhaps for lack of memory"
        raise TrainingError(f"fastText failed: {reason}.")
