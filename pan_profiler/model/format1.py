"""Format 1 has no checksum, so its manifest is checked against the shapes of its weights."""

from collections.abc import Mapping, Sequence
from itertools import count

from pan_profiler._util.arrays import Array
from pan_profiler.data import Trait


def weights_fit(traits: Sequence[Trait], arrays: Mapping[str, Array]) -> bool:
    """Whether these weights were fitted for as many traits, of as many classes each."""
    if "target_centre" in arrays:  # a network, which refuses other widths as it loads
        return len(arrays["target_centre"]) == len(traits)
    widths = []
    for number in count():
        names = [f"bias{number}", f"{number}.bias", f"{number}.value"]  # stack, linear, forest
        if not (present := [arrays[name] for name in names if name in arrays]):
            break
        widths.append(present[0].shape[-1])
    return not widths or widths == [trait.width for trait in traits]
