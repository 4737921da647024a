"""Which camera an image is from, and which shoot it shows."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from phenoscale.schema.recipe import Naming
from phenoscale.schema.traits import Trait

WORD = re.compile(
    r"(?<![a-z])(?:vis[ _-]?|rgb[ _-]?)?(?:(side|sv)|top|tv)"
    r"(?:[ _-]?view)?(?![a-z])[ _-]?(\d{1,3}(?!\d))?",
    re.IGNORECASE,
)
ZOOM = re.compile(r"(?<=[ _-])z(\d+)(?![^ _.-])")
ZOOM_SPELLING = re.compile(r"^[zZ]|[.,]0$|[,.\s](?=\d{3}$)")


def name_view(path: str, fields: Mapping[str, Any]) -> dict[str, str | None]:
    """Fields come first, and then the last such word in the path."""
    stem = posixpath.splitext(path)[0]
    in_path = [*WORD.finditer(stem)][-1:]
    given = [m for name in ("view", "camera") if (m := WORD.search(fields.get(name) or ""))]
    matches = given if given or fields.get("view") else in_path
    view = ("side" if matches[0][1] else "top") if matches else None
    angle = fields.get("angle") or next((m[2] for m in [*given, *in_path] if m[2]), None)
    zoom = fields.get("zoom") or (match[1] if (match := ZOOM.search(stem)) else None)
    before = stem[: in_path[0].start()].rstrip(" _-./") if in_path else None
    return {
        "shoot": fields.get("plant") or fields.get("snapshot") or before or None,
        "view": view,
        "angle": (angle and view == "side" and (angle.lstrip("0") or "0")) or None,
        "zoom": zoom and (ZOOM_SPELLING.sub("", zoom) or None),
    }


NAMING = Naming(
    (
        Trait(
            "shoot", "text", "", "The `plant`; else the `snapshot`; else the path before its view."
        ),
        Trait("view", "text", "", "side or top, from the field `view` or `camera`, or the path."),
        Trait("angle", "text", "", "A side view's, from the field or the number after its word."),
        Trait("zoom", "text", "", "The field, or a number such as z500 in the name."),
    ),
    name_view,
)
