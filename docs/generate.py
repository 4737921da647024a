"""Write settings.md and traits.md from the declarations in the code.

python docs/generate.py
"""

import json
from pathlib import Path

from phenoscale.recipes import NAMES, find_recipe
from phenoscale.schema.fields import KNOWN
from phenoscale.schema.options import Options
from phenoscale.store.tables import IMAGE_TRAITS, SCALE, SOURCE, Layout

NOTE = "<!-- Written by docs/generate.py. Change the declarations, not this page. -->"
SETTINGS = """# Settings

Every setting can be given in three ways. The first two override the file.

- On the command line, by its own option (see `phenoscale run --help`) or as `--set NAME=VALUE`.
- As a keyword of `phenoscale.run`.
- In a TOML file named by `--config`, which may also hold `inputs` and `out`. Paths in it count
  from the file's folder. A recipe's settings may stand at the top, or under its name.

```toml
inputs = ["images"]
out = "s3://bucket/trial"
pattern = "{tray}_{time:%Y-%m-%d}"

[rosette]
grid = "4x5"
```

An unknown or impossible setting stops the run before any work, with exit status 2."""
TRAITS = """# Traits

Every store holds this dictionary as the table `traits`. An undefined value is null, never 0.
A column in `px`, or a power of it, has a twin in mm or µm, which is null with no scale.
`date` is the partition: the day of capture, or `unknown`."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def settings(model):
    rows = (
        (f"`{name}`", "" if f.default is None else f"`{json.dumps(f.default)}`", f.description)
        for name, f in model.model_fields.items()
    )
    return table(("Name", "Default", "Meaning"), rows)


def traits(declared):
    rows = (
        (
            ", ".join(f"`{t.name}`" for t in (trait, trait.physical) if t),
            trait.unit,
            trait.definition,
        )
        for trait in declared
    )
    return table(("Column", "Unit", "Definition"), rows)


def pages():
    options = [SETTINGS, "## The run", "These hold for one run, and are never inherited."]
    options += [settings(Options)]
    columns = [TRAITS, "## In every table", "Tables that sum up several images have no `source`."]
    columns += [traits((SOURCE, *KNOWN, *SCALE)), "## images", traits(IMAGE_TRAITS)]
    for recipe in map(find_recipe, NAMES):
        options += [f"## The {recipe.name} method", "A store [pins](store.md#the-method) these."]
        options += [settings(recipe.settings)]
        listed = []
        for name, own in Layout(recipe).traits.items():
            if own is IMAGE_TRAITS:
                continue
            new = [trait for trait in own if trait not in KNOWN and trait not in listed]
            columns += [f"## {name}"]
            if len(new) < len(own) / 2:
                columns += [f"It has the sizes, shapes and veins of `{recipe.series.source}`, and:"]
                own = new
            else:
                own = [*(recipe.naming.fields if recipe.naming else ()), *own]
            columns += [traits(trait for trait in own if trait not in KNOWN)]
            listed += own
    texts = {"settings.md": options, "traits.md": columns}
    return {Path(__file__).with_name(n): "\n\n".join([NOTE, *t]) + "\n" for n, t in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
