"""Ring-width series as a Tucson file, in thousandths of a millimetre."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain, count, groupby

LONGEST_NAME, STOP = 8, -9999


def identifiers(names: Sequence[str]) -> list[str]:
    """A different one for each, of letters, digits and underscores. A name that fits is kept."""
    plain = [
        re.sub(
            r"[^A-Za-z0-9]+",
            "_",
            unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode(),
        ).strip("_")
        or "S"
        for name in names
    ]
    taken, chosen = set[str](), {}
    for index in sorted(range(len(names)), key=lambda i: plain[i][:LONGEST_NAME] != names[i]):
        endings = chain([""], (f"_{number}" for number in count(2)))
        options = (plain[index][: LONGEST_NAME - len(ending)] + ending for ending in endings)
        chosen[index] = next(option for option in options if option.upper() not in taken)
        taken.add(chosen[index].upper())
    return [chosen[index] for index in range(len(names))]


def to_rwl(series: Mapping[str, Mapping[int, float]]) -> bytes:
    """Each identifier has its µm for an unbroken run of years. There is no header."""
    lines = []
    for name, widths in series.items():
        values = {year: round(width) for year, width in sorted(widths.items())}
        values[max(values) + 1] = STOP
        for _, group in groupby(values, key=lambda year: year // 10):
            years = list(group)
            lines.append(f"{name:8}{years[0]:4}" + "".join(f"{values[y]:6}" for y in years))
    return "".join(f"{line}\r\n" for line in lines).encode("ascii")
