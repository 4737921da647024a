"""What every task on images is given, and what it reports."""

import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from phenoscale.engine import watchdog
from phenoscale.engine.actor import Actor
from phenoscale.engine.method import steps_in_common
from phenoscale.engine.plan import FACTS, Job, Verdict
from phenoscale.schema.errors import ImageError
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Networks, Recipe, Settings
from phenoscale.store import corrections, facts
from phenoscale.store.manifest import Store
from phenoscale.store.records import PIXELS, Entry

NO_SCALE = "Give it with --um-per-px, or in a um_per_px column of --manifest or --metadata."


@dataclass(frozen=True)
class Context:
    store: Store
    lease: int
    recipe: Recipe
    settings: Settings
    keys: str
    model: str | None
    options: Options
    corrections: dict[str, str]

    def networks(self, actor: Actor) -> Networks:
        if not self.model:
            return {}
        return actor.networks(self.store, self.model, self.options.device, self.settings.precision)

    def deadline(self, actor: Actor, pixels: int) -> contextlib.AbstractContextManager[None]:
        if not actor.own_process:
            return contextlib.nullcontext()
        return watchdog.deadline(self.options.image_timeout * (1 + pixels / 4e6))

    def may_spread(self, job: Job) -> bool:
        """Whether the image could be taken in chunks. A user's mask is read whole."""
        return bool(self.recipe.scan and not job.entry.mask)

    def keeps_pixels(self, entry: Entry) -> bool:
        return self.options.pixels and not entry.pixels_dropped

    def scale(self, entry: Entry) -> float | None:
        scale = facts.image_facts(entry)["um_per_px"]
        if not scale and self.recipe.depends_on("um_per_px"):
            raise ImageError(f"its scale is unknown. {NO_SCALE}")
        return scale

    def correction(self, entry: Entry) -> Any:
        name = self.corrections.get(entry.content or "")
        return corrections.load(self.store, name) if name else None

    def facts(self, entry: Entry) -> dict[str, Any]:
        """A note of what the stages depend on, apart from the image and the method."""
        if not any(stage.facts for stage in self.recipe.stages):
            return {}
        scale = facts.image_facts(entry)["um_per_px"]
        return {
            FACTS: {"um_per_px": scale, "correction": self.corrections.get(entry.content or "")}
        }

    def kept_layers(self, valid: int) -> list[str]:
        done = self.recipe.stages[: max(0, valid - 1)]
        return [name for stage in done for name in stage.layers(self.settings)]

    def valid_steps(self, entry: Entry) -> int:
        """How many of the leading steps have stored results that still hold."""
        valid = steps_in_common(entry.keys, self.keys)
        if self.recipe.scan and self.keeps_pixels(entry) and PIXELS not in entry.slots:
            return 0  # pixels and layers are written as one image
        for step, stage in enumerate(self.recipe.stages, 1):
            if not entry.slots.keys() >= set(stage.layers(self.settings)):
                return min(valid, step)
            if stage.facts:
                then, now = json.loads(entry.notes)[FACTS], self.facts(entry)[FACTS]
                if any(then[name] != now[name] for name in stage.facts):
                    return min(valid, step)
        return valid


@dataclass(frozen=True)
class Outcome:
    statuses: list[Verdict]
    seconds: dict[str, float] = field(default_factory=dict)
    device: str | None = None
    resident_bytes: int = 0
    large: list[Job] = field(default_factory=list)  # handed back, to be spread over many tasks
