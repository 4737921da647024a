"""One run from start to end: choose the method, plan, process the batches, reduce."""

import contextlib
import dataclasses
import json
import threading
import time
from collections.abc import Mapping
from typing import Any

from distributed import Client

from phenoscale.engine import actor, batch, fetch, large
from phenoscale.engine.context import NO_SCALE, Context, Outcome
from phenoscale.engine.method import Chosen, choose_method, keep_model
from phenoscale.engine.plan import BATCH_BYTES, BATCH_SCANS, Job, Plan, Planner, pack
from phenoscale.engine.pool import Crash, Pool
from phenoscale.engine.reduce import reduce
from phenoscale.engine.tally import Tally
from phenoscale.schema.errors import PhenoscaleError, UsageError
from phenoscale.schema.events import Listener, Planned, Summary
from phenoscale.schema.fields import Join
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Recipe
from phenoscale.sources.discover import Found
from phenoscale.store import corrections, facts, publish, records, tables, upkeep
from phenoscale.store.catalog import Catalog
from phenoscale.store.lease import Lease, hold
from phenoscale.store.manifest import Manifest, Store


class Run:
    def __init__(
        self,
        recipe: Recipe,
        store: Store,
        settings: Mapping[str, Any],
        options: Options,
        client: Client | None,
        listener: Listener,
    ) -> None:
        """Check the store and the settings. Nothing is written yet."""
        self.recipe, self.store, self.given, self.options = recipe, store, settings, options
        self.tally = Tally(recipe.name, store.url, options.dry_run, listener)
        self.pool = Pool(options, client, listener)
        self.manifest, self.chosen = self._open()

    def _open(self) -> tuple[Manifest | None, Chosen]:
        manifest = self.store.find_manifest()
        if manifest is None:
            self.store.check_unused()
        return manifest, choose_method(self.recipe, self.store, manifest, self.given, self.options)

    def recall_fields(self, files: Mapping[str, Found]) -> None:
        """Give files that this run does not describe the fields that an earlier run gave them."""
        if self.manifest and any(found.fields is None for found in files.values()):
            for table in Catalog(self.store, self.manifest).scan():
                for source, text in zip(
                    table["source"].to_pylist(), table["fields"].to_pylist(), strict=True
                ):
                    if (found := files.get(source)) and found.fields is None:
                        found.fields = json.loads(text)

    def execute(
        self, files: Mapping[str, Found], join: Join | None, corrected: Mapping[str, Any] = {}
    ) -> Summary:
        """`corrected` has new corrections, by their image's checksum."""
        self._check_scales(files)
        with contextlib.closing(self.pool):
            if self.options.dry_run:
                self._plan(files, self._broken(upkeep.repair_requests(self.store)))
                return self.tally.finish()
            if self.options.device == "cuda":
                self.pool.start(len(files))
                self.pool.each(actor.check_device, "cuda", [None])
            with hold(self.store) as lease:
                try:
                    self._write(lease, files, join, corrected)
                except (PhenoscaleError, KeyboardInterrupt) as error:
                    self._record_briefly(lease, self.tally.finish(str(error) or "interrupted"))
                    raise
                self._record(lease, self.tally.finish())
        return self.tally.summary

    def _check_scales(self, files: Mapping[str, Found]) -> None:
        """Refuse a first run in which no image can have one. Only a TIFF may hold its own."""
        if self.recipe.depends_on("um_per_px") and not self.manifest:
            tiffs = (source.lower().endswith((".tif", ".tiff")) for source in files)
            if not any(found.scale for found in files.values()) and not any(tiffs):
                raise UsageError(f"The {self.recipe.name} recipe needs the scale. {NO_SCALE}")

    def _write(
        self,
        lease: Lease,
        files: Mapping[str, Found],
        join: Join | None,
        corrected: Mapping[str, Any],
    ) -> None:
        store, tally = self.store, self.tally
        if store.find_manifest() != self.manifest:  # another run ended a moment ago
            self.manifest, self.chosen = self._open()
        requests = upkeep.repair_requests(store)
        broken = self._broken(requests)
        if self.manifest:
            publish.finish_journal(lease, self.manifest)
            records.seal(store, self.manifest.folded)
            upkeep.forget_broken(lease, self.manifest, broken)
            if corrected:
                self.manifest.corrections |= corrections.save(store, corrected)
                publish.save(lease, self.manifest)
        plan = self._plan(files, broken)

        method = self.chosen.method
        manifest = self.manifest or Manifest(
            recipe=self.recipe.name, method=method, columns=tables.Layout(self.recipe).columns
        )
        if not self.manifest:
            publish.save(lease, manifest)
        keep_model(store, self.recipe, self.chosen, broken)
        metadata = manifest.metadata
        if join:
            described = (found.fields or {} for found in files.values() if not found.problem)
            metadata = facts.merge_join(store, manifest, join, described)
        if (manifest.method, manifest.metadata) != (method, metadata):
            manifest.method, manifest.metadata = method, metadata
            publish.save(lease, manifest)
        self.manifest = manifest

        records.commit_entries(store, lease.number, plan.amended)
        self._process(lease, plan)
        del plan
        start = time.monotonic()
        reduce(lease, manifest, self.recipe, self.pool)
        tally.spent("reduce", start)
        store.delete(*requests)

    @staticmethod
    def _broken(requests: Mapping[str, list[str]]) -> set[str]:
        return {name for names in requests.values() for name in names}

    def _plan(self, files: Mapping[str, Found], broken: set[str]) -> Plan:
        start, tally = time.monotonic(), self.tally
        catalog = Catalog(self.store, self.manifest) if self.manifest else None
        planner = Planner(self.recipe, catalog, self.chosen.keys, self.options, broken)
        planner.compare(files)
        plan = planner.plan
        if plan.maybe_moved and self.options.dry_run:
            tally.summary.moved = len(plan.maybe_moved)
        else:
            if plan.maybe_moved:
                planner.settle_moves(files, self._identify(plan.maybe_moved))
            planner.include_absent(with_masks=self.chosen.method.model is None)
            entries = [*plan.amended, *(job.entry for job in plan.jobs)]
            tally.summary.moved = sum(entry.replaces is not None for entry in entries)
        summary = tally.summary
        summary.found, summary.to_do, summary.unchanged = (
            len(files),
            len(plan.jobs),
            len(plan.unchanged),
        )
        summary.amended = sum(bool(entry.record) and not entry.replaces for entry in plan.amended)
        tally.count(plan.unchanged, new=False)
        tally.count((entry.source, entry.status, entry.reason) for entry in plan.amended)
        tally.spent("plan", start)
        tally.listener(Planned(len(files), len(plan.jobs)))
        return plan

    def _identify(self, files: list[Found]) -> dict[str, str | None]:
        contents: dict[str, str | None] = dict.fromkeys(found.source for found in files)
        self.pool.start(len(files))
        batches = (files[start : start + 64] for start in range(0, len(files), 64))
        for _, result in self.pool.map(fetch.checksums, None, batches):
            contents |= {} if isinstance(result, Crash) else result
        return contents

    def _process(self, lease: Lease, plan: Plan) -> None:
        if not plan.jobs:
            return
        chosen, options = self.chosen, self.options
        context = Context(
            self.store,
            lease.number,
            self.recipe,
            chosen.settings,
            chosen.keys,
            chosen.method.model,
            options,
            self.manifest.corrections if self.manifest else {},
        )
        whole, spread = list[Job](), list[Job]()
        for job in plan.jobs:
            too_large = job.entry.size > BATCH_BYTES and context.may_spread(job)
            (spread if too_large else whole).append(job)
        scans = self.recipe.scan is not None
        most = min(options.batch_size, BATCH_SCANS) if scans else options.batch_size
        batches = pack(whole, most, self.pool.slots(_worth_starting(plan, scans=scans)))
        for jobs, result in self.pool.map(batch.process, context, batches):
            if isinstance(result, Crash):
                entry = jobs[0].entry.without_results("failed", result.reason, chosen.keys)
                records.commit(self.store, lease.number, [entry])
                result = Outcome([(entry.source, entry.status, entry.reason)])
            spread += result.large
            self.tally.committed(result)
        for outcome in large.process(lease, context, spread, self.pool):
            self.tally.committed(outcome)

    def _record(self, lease: Lease, summary: Summary) -> None:
        if self.manifest:
            fields = dataclasses.asdict(summary) | {"method": self.chosen.method.model_dump()}
            self.store.write(f"runs/{lease.number:06d}.json", json.dumps(fields, indent=1).encode())

    def _record_briefly(self, lease: Lease, summary: Summary) -> None:
        """Say why the run stopped, unless the store is what stopped it."""

        def record() -> None:
            with contextlib.suppress(PhenoscaleError):
                self._record(lease, summary)

        writer = threading.Thread(target=record, daemon=True)
        writer.start()
        writer.join(2)


def _worth_starting(plan: Plan, *, scans: bool) -> int:
    """How many workers the jobs can keep busy for longer than each takes to start."""
    megabytes = sum(job.entry.size for job in plan.jobs) >> 20
    if scans:  # each costs a second or so, and a large one many tasks
        return 1 + len(plan.jobs) // 3 + megabytes // 3
    return min(len(plan.jobs), 1 + len(plan.jobs) // 32 + megabytes // 4)
