"""One XML file for each author, as PAN's evaluators read it."""

import hashlib
import re
from functools import lru_cache

from lxml import etree

from pan_profiler.corpus.editions import PLACEHOLDERS, Edition
from pan_profiler.corpus.trait_specs import AGE, AGE_GROUP, trait_name
from pan_profiler.corpus.truth.ages import group_of
from pan_profiler.data import Author, Label, Labels, Prediction
from pan_profiler.errors import InputError

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,119}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)

# A model of format 1 may have a trait such as `nº_hijos`, which is no name in XML.
_attribute_name = lru_cache(maxsize=1024)(trait_name)


def file_name(author: Author) -> str:
    """`<id>.xml` if that is safe on any system, or else a safe part of the id and its hash."""
    if _PLAIN_NAME.fullmatch(author.id) and not (
        author.has_case_twin or _WINDOWS_DEVICE.fullmatch(author.id)
    ):
        return f"{author.id}.xml"
    digest = hashlib.sha256(author.id.encode(errors="surrogateescape")).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9]', '_', author.id[:40])}~{digest}.xml"


def format_label(label: Label) -> str:
    """A class as it is, and a number to six decimals."""
    return label if isinstance(label, str) else repr(round(label, 6) + 0.0)


def to_xml(prediction: Prediction, edition: Edition | None, genre: str = "") -> bytes:
    """The prediction with the edition's attributes in their order, or else with all its traits."""
    values = {"lang": prediction.lang}
    values |= {_attribute_name(n): format_label(label) for n, label in prediction.labels.items()}
    if edition:
        derived = _age_group(prediction.labels, edition)
        values = PLACEHOLDERS | derived | values | {"genre": genre or edition.default_genre}
        sources = {name: edition.sources.get(name, name) for name in edition.attributes}
        values = {name: values[source] for name, source in sources.items() if source in values}
    try:
        return (
            etree.tostring(
                etree.Element("author", {"id": prediction.id, **values}), encoding="utf-8"
            )
            + b"\n"
        )
    except ValueError as error:
        raise InputError(
            f"The id or a label of {prediction.id!r} holds a character that XML forbids. "
            "Rename it, or write a table alone with --scores."
        ) from error


def _age_group(labels: Labels, edition: Edition) -> dict[str, str]:
    """The edition's group for an age that was predicted in years."""
    years = labels.get(AGE)
    groups = (
        group for trait in edition.traits if trait.name == AGE_GROUP for group in trait.classes
    )
    group = group_of(years, groups) if isinstance(years, float) else None
    return {AGE_GROUP: group} if group else {}
