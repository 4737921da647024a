"""Metadata fields: the names that mean something to phenoscale, and tables joined by them."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import pydantic

from phenoscale.schema.traits import Trait

Fields = dict[str, str]
"""Every value is text. Times are in ISO 8601, and `row` and `col` in digits."""

TIMEZONE, OUTER_YEAR = "_timezone", "_outer_year"
"""Options that stay with the images of the run that gave them."""

YEARS = range(1, 2200)
KNOWN = (
    Trait("plant", "text", "", "The plant's identifier. On a tray, by default TRAY-r1c1."),
    Trait("tray", "text", "", "The tray's identifier."),
    Trait("row", "int", "", "The pot's row on the tray, from 1 at the top."),
    Trait("col", "int", "", "The pot's column on the tray, from 1 at the left."),
    Trait("position", "text", "", "The pot's place. On a tray, its number in reading order."),
    Trait("time", "time", "", "When the image was taken, by the local clock."),
    Trait(
        "time_utc", "time", "", "The same in UTC; null unless an offset or a time zone is known."
    ),
    Trait("sowing_date", "time", "", "When the plant was sown."),
)
KNOWN_NAMES = frozenset(trait.name for trait in KNOWN)
POT = ("row", "col", "position")
BOX = ("box_top", "box_bottom", "box_left", "box_right")
POTS = "pots"
"""On trays, the layer that holds each plant pixel's `position`. Rows give its `BOX`."""


class Join(pydantic.BaseModel, frozen=True):
    """A user's table, with at most one row for each value of its key."""

    key: tuple[str, ...]
    rows: dict[str, Fields]

    def key_of(self, fields: Mapping[str, Any]) -> str | None:
        values = [fields.get(name) for name in self.key]
        return None if None in values else "\t".join(map(str, values))

    def match(self, fields: Mapping[str, Any]) -> Fields:
        return self.rows.get(self.key_of(fields) or "", {})


def capture_times(
    fields: Fields, tags: Mapping[str, Any]
) -> tuple[datetime | None, datetime | None]:
    """An image's local and UTC times, both without a zone. The file's own tag is the fallback."""
    text = fields.get("time") or tags.get("time")
    if not text:
        return None, None
    time = datetime.fromisoformat(text)
    if name := fields.get(TIMEZONE):
        zone = ZoneInfo(name)
        time = time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
    utc = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else None
    return time.replace(tzinfo=None), utc
