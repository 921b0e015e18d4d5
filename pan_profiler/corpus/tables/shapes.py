"""What the rules for tables share: a sample of a table, and the cells that name nobody."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from pan_profiler.cells import MISSING, NA
from pan_profiler.corpus.tables import layouts
from pan_profiler.corpus.tables.database import quote
from pan_profiler.corpus.tables.recognition import Scope
from pan_profiler.corpus.tables.rows import Extractor, Origin, Rows
from pan_profiler.corpus.tables.table import OBJECT, Keys, plain_name

OWN = f"(left_out IS NULL OR left_out = {quote(layouts.EMPTY)})"
"""SQL for the rows that make an author. Someone with only empty rows is one, and someone with only
retweets is not."""

_HIDDEN = """redacted anonymous anonymized anonymised hidden masked unknown undefined guest deleted
    removed xxx xxxx xxxxx *** **** *****"""
ANONYMOUS = frozenset(
    brackets.format(case(word))
    for word in (*_HIDDEN.split(), "deleted user", "deleted account", "redacted user")
    for case in (str.lower, str.upper, str.title)
    for brackets in ("{}", "[{}]", "<{}>", "({})")
)
"""What tools write where they hide an author, and so may stand for many people."""
NO_ONE = MISSING | ANONYMOUS | {OBJECT, "None", "NONE", "-", "?", "-99", "-999"}
"""An author's cell that names nobody."""
NO_VALUE = NO_ONE | {NA, "0", "-1"}
"""A cell of any other id that is no evidence."""

NEARLY_ALL = 0.9
_SHOWN_CHARACTERS = 50


class Shape:
    """What the sample shows of the tables that one extractor reads. It is found when needed."""

    def __init__(self, extractor: Extractor, origin: Origin) -> None:
        self.extractor, self._origin = extractor, origin

    @cached_property
    def sample(self) -> Rows:
        return self.extractor.sample(self.extractor.table, self._origin)

    @cached_property
    def spare(self) -> dict[Keys, str]:
        """The fields that have no role and one value for each post, with their plain names."""
        table, roles = self.extractor.table, self.extractor.roles
        scope = Scope(table, roles.root)
        taken = (*self.extractor.authors, *roles.text, *roles.time, *roles.post_id)
        used = {keys for each in taken for keys in each}
        prefix = f"{table.name_of(roles.root)}." if roles.root else ""
        return {
            keys: plain_name(name.removeprefix(prefix))
            for name, keys in table.fields.items()
            if name and keys not in used and scope.is_single(keys)
        }

    def name_of(self, keys: Keys) -> str:
        """A field's name as the table spells it."""
        return self.extractor.table.name_of(keys)


def grouped(keys: Iterable[str], values: Iterable[str]) -> dict[str, set[str]]:
    """The distinct values that go with each key."""
    groups = defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        groups[key].add(value)
    return groups


def quoted_start(text: str) -> str:
    """The start of a text, for a message."""
    return repr(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}...")
