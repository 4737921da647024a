"""The units that end a column's name, as in `dry_weight_mg`."""

SIZES = {
    "mass": {"mg": 1e-3, "g": 1.0, "kg": 1e3},
    "area": {"mm2": 1.0, "cm2": 1e2, "m2": 1e6},
    "length": {"mm": 1.0, "cm": 10.0, "m": 1e3},
    "time": {"d": 1.0, "days": 1.0, "weeks": 7.0},
    "pixels": {"px": 1.0, "pixels": 1.0},
}
UNITS = {unit: (kind, size) for kind, own in SIZES.items() for unit, size in own.items()}


def split_unit(column: str) -> tuple[str, str | None]:
    name, _, unit = column.rpartition("_")
    return (name, unit) if name and unit in UNITS else (column, None)


def conversion(unit: str | None, to: str | None) -> float | None:
    """The factor from one to the other; None if there is none."""
    if unit is None or to is None:
        return 1.0 if unit == to else None
    return UNITS[unit][1] / UNITS[to][1] if UNITS[unit][0] == UNITS[to][0] else None
