"""Scores on real plants that the model was not trained on, before and after `train`.

python benchmarks/accuracy.py [--model FILE] [--minutes 5]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, row
from PIL import Image

import phenoscale
from phenoscale.schema.states import STATE_COLOURS

ROOT = DATA / "rosette"


def komatsuna(folder, chosen):
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
        for path in chosen:
            (folder / kind / path.name).symlink_to(
                (ROOT / "komatsuna" / kind / path.name).resolve()
            )
    return folder


def on_its_mesh(folder):
    """The stressed plant's photo, recovered from the overlay that was made of it."""
    classes = Image.open(ROOT / "aradeepopsis/masks/stressed.png")
    tint = np.array(STATE_COLOURS)[np.asarray(classes)]
    photo = (np.asarray(Image.open(ROOT / "aradeepopsis/overlay.jpeg")) - 0.4 * tint) / 0.6
    pictures = {"images": Image.fromarray(photo.clip(0, 255).astype(np.uint8)), "masks": classes}
    for kind, picture in pictures.items():
        (folder / kind).mkdir(parents=True)
        picture.save(folder / kind / "stressed.png")
    return folder


def score(label, folder, model):
    scores = phenoscale.evaluate(
        "rosette", images=folder / "images", masks=folder / "masks", model=model
    )
    states = list(scores.iou.values())[1:]
    row(
        label, f"IoU {scores.foreground_iou:.3f}", f"mean of images {scores.mean_image_iou:.3f}",
        f"area {scores.area_bias:+.1%}",
        f"states {np.mean(states):.3f} {np.round(states, 2)}" if len(states) > 1 else "",
    )  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--minutes", type=float, default=5)
    options = parser.parse_args()
    paths = sorted(ROOT.glob("komatsuna/images/*"))
    first = [path for path in paths if path.name.split("_")[2] == "00"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        stressed = {"stressed": ROOT / "aradeepopsis", "on its mesh": on_its_mesh(scratch / "mesh")}
        for label, folder in {"komatsuna": ROOT / "komatsuna", **stressed}.items():
            score(label, folder, options.model)
        score("latrobe, which it was trained on", ROOT / "latrobe", options.model)
        if not options.minutes:
            return
        eight = [first[i] for i in np.linspace(0, len(first) - 1, 8).round().astype(int)]
        own = komatsuna(scratch / "own", eight)
        trained = phenoscale.train(
            "rosette", images=own / "images", masks=own / "masks", model=options.model,
            out=scratch / "model.safetensors", minutes=options.minutes,
        )  # fmt: skip
        others = komatsuna(scratch / "others", set(paths) - set(first))
        for label, folder in {"the other plants": others, **stressed}.items():
            score(f"after {trained.steps} steps: {label}", folder, trained.model)


if __name__ == "__main__":
    main()
