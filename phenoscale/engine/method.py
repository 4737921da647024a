"""One store, one method: which settings and model a run uses, and the keys that follow."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from phenoscale.files import access
from phenoscale.models.modelfile import ModelFile, find_model, shipped_models
from phenoscale.schema.errors import UsageError
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Recipe, Settings, Stage
from phenoscale.schema.validation import validate
from phenoscale.store.manifest import Manifest, Method, Store, model_name

DECODE = Stage("decode", version=1, settings=("bits",))


@dataclass(frozen=True)
class Chosen:
    method: Method
    settings: Settings
    keys: str  # for each step in turn, a hash of the method up to there
    model: ModelFile | None  # only if this run names one, or is the store's first


def steps(recipe: Recipe) -> list[Stage]:
    return [DECODE, *recipe.stages, recipe.merge]


def choose_method(
    recipe: Recipe,
    store: Store,
    manifest: Manifest | None,
    given: Mapping[str, Any],
    options: Options,
) -> Chosen:
    """Inherit what the store has pinned. A difference is refused unless the run is an update."""
    if manifest and manifest.recipe != recipe.name:
        raise UsageError(f"{store.url} holds {manifest.recipe} results. Give another --out.")
    pinned = manifest.method if manifest else None
    settings = validate(recipe.settings, {**(pinned.settings if pinned else {}), **given})
    model = None
    if options.model or not (pinned or options.masks):
        model = find_model(options.model or recipe.model, recipe.model)
    sha256 = model.sha256 if model else pinned.model if pinned and not options.masks else None
    method = Method(
        settings=settings.model_dump(mode="json"),
        model=sha256,
        versions={step.name: step.version for step in steps(recipe)},
    )
    if pinned and not options.update:
        inherited = validate(recipe.settings, pinned.settings).model_dump(mode="json")
        if changes := _differences(pinned.model_copy(update={"settings": inherited}), method):
            raise UsageError(
                f"{store.url} is measured with another method: {'; '.join(changes)}. Add --update "
                "to bring every image in it to the new method, or give another --out."
            )
    if not sha256 and not options.masks:
        raise UsageError(
            f"{store.url} measures masks that you give. Add --masks DIR, or change to a model "
            f"with --model {recipe.model} --update."
        )
    return Chosen(method, settings, _keys(recipe, method), model)


def _differences(old: Method, new: Method) -> list[str]:
    changes = [
        f"{name} is {old.settings[name]}, not {value}"
        for name, value in new.settings.items()
        if old.settings[name] != value
    ]
    if old.model != new.model:
        was, now = (f"the model {m.model[:12]}" if m.model else "given masks" for m in (old, new))
        changes.append(f"it uses {was}, not {now}")
    changes += [
        f"this release has changed the {name} step"
        for name, version in new.versions.items()
        if old.versions.get(name) != version
    ]
    return changes


def _keys(recipe: Recipe, method: Method) -> str:
    keys = [""]
    for step in steps(recipe):
        own = {name: method.settings[name] for name in step.settings}
        model = None if step is DECODE else method.model
        described = json.dumps([keys[-1], step.name, step.version, own, model], sort_keys=True)
        keys.append(access.digest(described.encode())[:12])
    return "/".join(keys[1:])


def steps_in_common(keys: str, other: str) -> int:
    """Each key includes those before it, so the steps that match are the leading ones."""
    return sum(a == b for a, b in zip(keys.split("/"), other.split("/"), strict=False))


def keep_model(store: Store, recipe: Recipe, chosen: Chosen, broken: set[str]) -> None:
    """Make sure the store holds its own copy of the model, for workers and for later runs."""
    if not chosen.method.model:
        return
    name, model = model_name(chosen.method.model), chosen.model
    if name not in broken and access.info(store.address(name)):
        return
    if model is None and recipe.model in shipped_models():
        model = find_model(recipe.model, recipe.model)
    if model is None or model.sha256 != chosen.method.model:
        raise UsageError(f"{store.address(name)} is lost. Give the same model again with --model.")
    store.write(name, model.content)
