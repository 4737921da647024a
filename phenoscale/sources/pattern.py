"""Fields from an image's relative path, by a pattern such as `{plant}_{time:%Y-%m-%d}`."""

import posixpath
import re
import string
import unicodedata
from collections.abc import Callable
from datetime import datetime

from phenoscale.schema.errors import UsageError
from phenoscale.schema.fields import Fields
from phenoscale.sources import values
from phenoscale.sources.discover import IMAGE_SUFFIXES
from phenoscale.sources.spreadsheet import field_names

TIMES = {"time": "time", "date": "time", "sowing_date": "sowing_date"}
DIRECTIVES = dict.fromkeys("mdHIMS", r"\d{1,2}") | {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "j": r"\d{1,3}",
    "f": r"\d{1,6}",
    "z": r"(?:Z|[+-]\d\d:?\d\d)",
    "p": "[AaPp][Mm]",
    "b": "[A-Za-z]{3}",
    "B": "[A-Za-z]{3,9}",
}
READERS: dict[str, Callable[[str], str]] = {
    "row": values.place,
    "col": values.place,
    "outer_year": values.year,
}


class Pattern:
    """Matches the end of a path, from the start of a folder's or the file's name."""

    def __init__(self, text: str) -> None:
        self.text = text
        stem, suffix = posixpath.splitext(unicodedata.normalize("NFC", text))
        self._suffix = suffix.lower() if suffix.lower() in IMAGE_SUFFIXES else None
        try:
            pieces = list(string.Formatter().parse(stem if self._suffix else stem + suffix))
        except ValueError as error:
            raise self._error(f"{error}. Write a literal brace twice") from None
        names = field_names(name or "" for _, name, _, _ in pieces)
        self._groups: list[tuple[str, str]] = []  # each field's name and format
        self.has_wildcard = False
        expression = ""
        for (literal, field, spec, _), name in zip(pieces, names, strict=True):
            expression += "[^/]*?".join(map(re.escape, literal.split("*")))
            self.has_wildcard |= "*" in literal or (field is not None and not name)
            if field is not None:
                expression += self._field(name, spec or "") if name else "[^/]+?"
        self._expression = re.compile(f"(?:^|/){expression}$")
        self._check_times()

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"--pattern {self.text}: {problem}.")

    def _field(self, name: str, spec: str) -> str:
        if (name, spec) in self._groups:
            return f"(?P=g{self._groups.index((name, spec))})"
        self._groups.append((name, spec))
        if "%" in spec:
            if name not in TIMES:
                raise self._error(f"only time, date and sowing_date take a format, not {name}")
            inside = re.sub(r"%(.)|(.)", lambda match: self._directive(match, spec), spec)
        elif spec not in ("", "d"):
            raise self._error(
                f"{spec!r} is not a format. Use d for digits, or one such as %Y-%m-%d"
            )
        elif name in TIMES:
            inside = values.YEAR_FIRST
        else:
            inside = r"\d+" if spec else "[^/]+?"
        return f"(?P<g{len(self._groups) - 1}>{inside})"

    def _directive(self, match: re.Match[str], spec: str) -> str:
        if match[2]:
            return re.escape(match[2])
        if match[1] not in DIRECTIVES:
            raise self._error(f"%{match[1]} is not supported")
        run_together = re.search("%.%", spec)
        return r"\d\d" if run_together and match[1] in "mdHIMS" else DIRECTIVES[match[1]]

    def _check_times(self) -> None:
        for target in set(TIMES.values()):
            specs = [spec for name, spec in self._groups if TIMES.get(name) == target]
            used = re.findall("%(.)", "".join(specs))
            if len(specs) > 1 and (not all(specs) or len(used) > len(set(used))):
                raise self._error(
                    "give each part of the time once, with a format, and * for repeats"
                )
            has_day = "j" in used or ("d" in used and set(used) & set("mbB"))
            if used and not (set(used) & set("Yy") and has_day):
                raise self._error(f"the {target} needs a year, a month and a day")

    @property
    def names(self) -> set[str]:
        return {TIMES.get(name, name) for name, _ in self._groups}

    def fields(self, relative: str) -> Fields:
        """The fields in a path. A ValueError says why there are none."""
        stem, suffix = posixpath.splitext(unicodedata.normalize("NFC", relative))
        match = self._expression.search(stem)
        if not match or self._suffix not in (None, suffix.lower()):
            raise ValueError("its path does not match the pattern.")
        fields: Fields = {}
        times: dict[str, list[tuple[str, str]]] = {}
        try:
            for index, (name, spec) in enumerate(self._groups):
                text = match[f"g{index}"]
                if name in TIMES:
                    times.setdefault(TIMES[name], []).append((text, spec))
                elif name in values.SCALES:
                    fields[name] = values.positive(text)
                else:
                    fields[name] = READERS.get(name, str)(text)
            for name, pieces in times.items():
                text, spec = map("|".join, zip(*pieces, strict=True))
                time = datetime.strptime(text, spec) if spec else values.year_first(text)
                fields[name] = time.isoformat()
        except ValueError:
            raise ValueError(f"its path holds an impossible {name}.") from None
        return fields
