"""Compare what was found with what is committed. Memory follows the input, not the store."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

import pyarrow.compute as pc

from phenoscale.engine.method import steps_in_common
from phenoscale.files import access
from phenoscale.schema.errors import ImageError, UnreadError, UsageError
from phenoscale.schema.fields import OUTER_YEAR, TIMEZONE
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Recipe, Status
from phenoscale.sources.decode import LARGEST_FILE, DamagedImageError
from phenoscale.sources.discover import Found, look_up
from phenoscale.store.catalog import Catalog
from phenoscale.store.records import PIXELS, Entry, to_entries

BATCH_BYTES, BATCH_SCANS = 2**27, 16
FACTS = "facts"
"""The note of the scale and the correction that an image was processed with."""

Verdict = tuple[str, Status, str | None]
"""An image's source, status and reason."""


@dataclass(frozen=True, slots=True)
class Job:
    """One image to work on. Its entry still has the results of before, if there were any."""

    entry: Entry
    stored: bool = False  # take the stored pixels rather than the file
    fresh: bool = False
    scaled: bool = False  # this run gave its scale, which so holds for new content too

    def with_content(self, checksum: str | None) -> Entry:
        """Its entry, now that the file is known to have this checksum."""
        entry = self.entry
        if checksum != entry.content:
            if entry.content and not self.scaled:  # the scale was a fact about the old image
                entry = replace(entry, um_per_px=None, scale_source=None)
            entry = replace(entry.without_results("ok", "", ""), pixels_dropped=False)
        return replace(entry, content=checksum)


def failed(entry: Entry, error: ImageError, keys: str, *, arriving: bool = False) -> Entry:
    """The entry of an image that could not be done. Its file may still be `arriving`."""
    result = entry.without_results("failed", str(error), keys)
    if isinstance(error, UnreadError):
        return replace(result, stamp=None)
    if isinstance(error, DamagedImageError) and arriving:
        reason = f"it was written under a minute ago and may still be arriving: {error}"
        result = replace(result, status="skipped", reason=reason, stamp=None)
    return replace(result, content=entry.content)


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    amended: list[Entry] = field(default_factory=list)  # to be committed as they are
    unchanged: list[Verdict] = field(default_factory=list)
    maybe_moved: list[Found] = field(default_factory=list)  # their content will tell


class Planner:
    def __init__(
        self, recipe: Recipe, catalog: Catalog | None, keys: str, options: Options, broken: set[str]
    ) -> None:
        self.scans = recipe.scan is not None
        self.catalog, self.keys, self.options, self.broken = catalog, keys, options, broken
        self.corrections = catalog.manifest.corrections if catalog else {}
        self.plan = Plan()
        self._absent: dict[str, Entry] = {}  # not in the input, yet in need of work

    def compare(self, files: Mapping[str, Found]) -> None:
        """Decide about every file, except those that might be a known image at a new address."""
        new = dict(files)
        for table in self.catalog.scan() if self.catalog else ():
            listed = [source in files for source in table["source"].to_pylist()]
            if len(table) and not (self.broken or self.corrections):
                table = table.filter(pc.or_(listed, pc.not_equal(table["keys"], self.keys)))
            for entry in to_entries(table):
                if found := new.pop(entry.source, None):
                    self._decide(found, entry)
                elif entry.record and self._is_stale(entry):
                    self._absent[entry.source] = entry
        wanted = {(found.relative, found.size) for found in new.values()}
        alike = {(entry.relative, entry.size) for entry in self._left_behind(files, wanted, "size")}
        for found in new.values():
            if (found.relative, found.size) in alike and not found.problem:
                self.plan.maybe_moved.append(found)
            else:
                self._decide(found, None)

    def settle_moves(self, files: Mapping[str, Found], contents: Mapping[str, str | None]) -> None:
        """Give each file with an absent image's relative path and content that image's results."""
        waiting: dict[tuple[str, object], list[Found]] = {}
        for found in self.plan.maybe_moved:
            waiting.setdefault((found.relative, contents[found.source]), []).append(found)
        for old in self._left_behind(files, set(waiting), "content"):
            if old.content and (heirs := waiting[old.relative, old.content]):
                found = heirs.pop(0)
                self._absent.pop(old.source, None)
                stamp = old.stamp and found.stamp
                self._decide(found, replace(old, stamp=stamp, replaces=old.source))
        for heirs in waiting.values():
            for found in heirs:
                self._decide(found, None)
        self.plan.maybe_moved = []

    def _left_behind(
        self, files: Mapping[str, Found], wanted: Set[tuple[str, object]], column: str
    ) -> Iterator[Entry]:
        """Entries that are not in the input, whose relative path and `column` are wanted."""
        for table in self.catalog.scan() if self.catalog and wanted else ():
            rows = zip(*(table[c].to_pylist() for c in ("source", "relative", column)), strict=True)
            if picks := [
                i for i, row in enumerate(rows) if row[1:] in wanted and row[0] not in files
            ]:
                yield from to_entries(table.take(picks))

    def _decide(self, found: Found, old: Entry | None) -> None:
        if found.size > LARGEST_FILE and (found.mask or not self.scans):
            found.problem = ("failed", "the file is larger than the limit of 2 GB.")
        entry = self._sound(self._updated(old or Entry(found.source, found.relative), found))
        if found.problem:
            if old and old.record and found.stamp in (None, old.stamp):
                # Tonight's input has no word on this image; that is no reason to lose its rows.
                if self._is_stale(old):
                    self._absent[old.source] = old
                    return
                entry = old
            else:
                entry = replace(entry.without_results(*found.problem, self.keys), stamp=None)
        elif not old or self._needs_work(entry, old):
            self.plan.jobs.append(Job(entry, fresh=found.fresh, scaled=found.scale is not None))
            return
        if entry == old and not entry.replaces:
            self.plan.unchanged.append((entry.source, entry.status, entry.reason))
        else:
            self.plan.amended.append(entry)

    def _updated(self, entry: Entry, found: Found) -> Entry:
        """The entry with what this run knows about the file."""
        mask, mask_stamp = (found.mask.source, found.mask.stamp) if found.mask else (None, None)
        if (mask, mask_stamp) != (entry.mask, entry.mask_stamp):
            entry = entry.with_slots({n: s for n, s in entry.slots.items() if n == PIXELS})
            entry = replace(entry, mask=mask, mask_stamp=mask_stamp, record=None)
        known = json.loads(entry.fields)
        fields = known if found.fields is None else found.fields
        if zone := self.options.timezone or known.get(TIMEZONE):
            fields = fields | {TIMEZONE: zone}
        if year := self.options.outer_year or known.get(OUTER_YEAR):
            fields = fields | {OUTER_YEAR: str(year)}
        um_per_px, scale_source = found.scale or (entry.um_per_px, entry.scale_source)
        return replace(
            entry, source=found.source, relative=found.relative, size=found.size, stamp=found.stamp,
            fields=json.dumps(fields, sort_keys=True), um_per_px=um_per_px,
            scale_source=scale_source,
        )  # fmt: skip

    def _sound(self, entry: Entry) -> Entry:
        """The entry without the results that are known to be broken."""
        if not self.broken:
            return entry
        slots = {name: slot for name, slot in entry.slots.items() if slot.array not in self.broken}
        if len(slots) < len(entry.slots) or entry.record in self.broken:
            return replace(entry.with_slots(slots), record=None)
        return entry

    def _is_stale(self, entry: Entry) -> bool:
        return entry.keys != self.keys or self._sound(entry) != entry or self._is_uncorrected(entry)

    def _is_uncorrected(self, entry: Entry) -> bool:
        name = self.corrections.get(entry.content or "")
        return bool(name) and json.loads(entry.notes).get(FACTS, {}).get("correction") != name

    def _needs_work(self, entry: Entry, old: Entry) -> bool:
        if old.stamp is None or old.stamp != entry.stamp or old.keys != self.keys:
            return True
        if self.scans and entry.um_per_px != old.um_per_px:  # their measures depend on it
            return True
        if old.status == "failed":
            return self.options.retry_failed or old.mask_stamp != entry.mask_stamp
        if self._is_uncorrected(entry):
            return True
        lacks_pixels = f'"{PIXELS}"' not in entry.arrays and not entry.pixels_dropped
        return entry.record is None or (self.options.pixels and lacks_pixels)

    def include_absent(self, *, with_masks: bool) -> None:
        """Plan the images that are not in the input but are out of date, or broken."""
        entries = list(self._absent.values())
        jobs = access.each(
            lambda old: self._redo(self._sound(old), with_masks),
            entries,
            like=entries[0].source if entries else "",
        )
        self.plan.jobs += filter(None, jobs)
        lost = [old for old, job in zip(entries, jobs, strict=True) if job is None]
        outdated = [old for old in lost if old.keys != self.keys]
        if outdated and not self.options.drop_missing:
            raise UsageError(
                f"{len(outdated):,} images in the store cannot be brought to the new method, such "
                f"as {outdated[0].source}: the file or its mask is gone, and no copy is stored. "
                "Add them to the input, or add --drop-missing to mark them as failed."
            )
        for old in lost:
            entry = self._sound(old)
            if old.keys == self.keys and old.record not in self.broken:  # its rows are still right
                entry = replace(entry, record=old.record, stamp=None)
            else:
                entry = entry.without_results(
                    "failed", "it has to be redone, but is gone.", self.keys
                )
                entry = replace(entry, stamp=None)
            self.plan.amended.append(entry)

    def _redo(self, entry: Entry, with_masks: bool) -> Job | None:
        valid = steps_in_common(entry.keys, self.keys)
        segmented = valid > 1 and set(entry.slots) - {PIXELS}
        if not with_masks:
            entry = replace(entry, mask=None, mask_stamp=None)
        elif not segmented and not (entry.mask and look_up(entry.mask)):
            return None
        if valid and PIXELS in entry.slots:
            return Job(entry, stored=True)
        found = look_up(entry.source)
        return Job(replace(entry, size=found.size, stamp=found.stamp)) if found else None


def pack(jobs: Sequence[Job], most: int, slots: int) -> list[list[Job]]:
    """Batches of neighbouring files, small enough to give every worker a share."""
    rounds = math.ceil(len(jobs) / (most * slots))
    size = math.ceil(len(jobs) / (rounds * slots)) if jobs else 1
    batches: list[list[Job]] = []
    weight = 0
    for job in sorted(jobs, key=lambda job: job.entry.source):
        weight += job.entry.size
        if not batches or len(batches[-1]) == size or weight > BATCH_BYTES:
            batches.append([])
            weight = job.entry.size
        batches[-1].append(job)
    return batches
