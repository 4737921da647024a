"""Scores of the leaf model on real images that it was not trained on, before and after `train`.

python benchmarks/leaf_accuracy.py [--model FILE] [--minutes 5] [--only blade|veins]
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from harness import DATA, row
from open_leaves import HELD_GRAPEVINE, HELD_ZELKOVA
from open_rosettes import read
from skimage.filters import sato

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.in_memory import MemoryScan
from phenoscale.recipes.leaf import RECIPE
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.recipes.leaf.veins import predict_box
from phenoscale.schema.recipe import Frame
from phenoscale.segment.growing import CENTRE, count_components
from phenoscale.segment.parts import away_from

ROOT = DATA / "leaf"


def grapevines(folder, held):
    """Folders of the scan that is kept back, or of the others."""
    for kind, source in (("images", "images"), ("masks", "blade")):
        (folder / kind).mkdir(parents=True)
        for path in (ROOT / "grapevine_scans" / source).iterdir():
            if (path.stem == HELD_GRAPEVINE) == held:
                (folder / kind / path.name).symlink_to(path.resolve())
    return {"images": folder / "images", "masks": folder / "masks"}


def zelkova(folder, held):
    """To train on, the image is cut off. To score, the other part's mask is grey."""
    image, mask = (cv2.imread(str(ROOT / "zelkova" / name)) for name in ("image.jpg", "veins.png"))
    if held:
        mask[:, :HELD_ZELKOVA] = 128
    else:
        image, mask = image[:, :HELD_ZELKOVA], mask[:, :HELD_ZELKOVA]
    for kind, array in (("images", image), ("masks", mask)):
        (folder / kind).mkdir(parents=True)
        cv2.imwrite(str(folder / kind / "zelkova.png"), array)
    return {"images": folder / "images", "masks": folder / "masks"}


def tomato(model):
    """Recall within 3 px, the share of the blade that is marked, and components for each leaf."""
    networks, leaves = predictor.load(find_model(model or "leaf", "leaf"), "auto"), []
    for path in sorted(ROOT.glob("tomato/images/*")):
        frame, settings = Frame(read(path)), LeafSettings()
        RECIPE.stages[0].run([frame], settings, networks)
        scan = MemoryScan(frame, settings, networks)
        true = read(ROOT / f"tomato/veins/{path.stem}.png")[..., 0] > 0
        leaves.append(
            (true, frame.layers["blade"] > 0, frame, predict_box(scan, scan.bounds())[CENTRE])
        )

    def scores(masks):
        pairs = list(zip(masks, leaves, strict=True))
        hits = sum((own[0] & (away_from(mask) <= 3)).sum() for mask, own in pairs)
        return (
            hits / sum(own[0].sum() for own in leaves),
            sum(mask.sum() for mask in masks) / sum(own[1].sum() for own in leaves),
            np.mean([count_components(mask) for mask in masks]),
        )

    def matched(fields, which, value):
        """The scores at the threshold that gives one of them this value."""
        low, high = 0.0, float(max(map(np.max, fields)))

        def at(level):
            return scores([(f > level) & own[1] for f, own in zip(fields, leaves, strict=True)])

        for _ in range(14):
            level = (low + high) / 2
            low, high = (level, high) if at(level)[which] > value else (low, level)
        return at(low)

    masks = [frame.layers["veins"] > 0 for _, _, frame, _ in leaves]
    grown = scores(masks)
    shifted = [
        scores([np.roll(m, by, (0, 1)) for m in masks]) for by in ((20, 0), (0, 20), (14, 14))
    ]
    inner = [away_from(~own[1]) > 6 for own in leaves]
    ridges = [sato(own[2].pixels[..., 1] / 255, (1, 2, 3)) for own in leaves]
    return {
        "grower": grown,
        "shifted by 20 px": max(shifted),
        "U-Net at equal recall": matched([own[3] for own in leaves], 0, grown[0]),
        "Sato filter at equal share": matched(list(map(np.multiply, ridges, inner)), 1, grown[1]),
    }


def unlabelled(model):
    """Scans whose number of leaves is known: how many get that number, and how many are traced."""
    networks = predictor.load(find_model(model or "leaf", "leaf"), "auto")
    swedish = sorted(DATA.glob("cultivar/swedish/*/*/*"))[::4]
    compound = [path for path in swedish if path.parent.name in ("leaf10", "leaf14")]
    for label, paths, count in (
        ("Swedish, simple", sorted(set(swedish) - set(compound)), 1),
        ("Swedish, rowans", compound, 1),
        ("tomato", sorted(ROOT.glob("tomato/images/*")), 1),
        ("ten per scan", sorted(ROOT.glob("ten_per_scan/*.JPG")), 10),
    ):
        frames = [Frame(read(path)) for path in paths]
        RECIPE.stages[0].run(frames, LeafSettings(veins="none"), networks)
        right = sum(len(frame.notes["leaves"]) == count for frame in frames)
        traced = [leaf["method"] == "tracer" for frame in frames for leaf in frame.notes["leaves"]]
        row(label, f"{right} of {len(paths)} right", f"{sum(traced)} of {len(traced)} traced")


def blade(label, folders, model):
    for method in ("tracer", "unet"):
        scores = phenoscale.evaluate("blade", **folders, model=model, blade=method)
        row(
            label, method, f"filled {scores.jaccard_filled:.4f}", f"with holes {scores.jaccard:.4f}"
        )


def veins(label, folders, model):
    for method in ("grower", "unet"):
        scores = phenoscale.evaluate("veins", **folders, model=model, veins=method)
        row(label, method, f"Jaccard {scores.jaccard:.3f}", f"{scores.components:.0f} components")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--only", choices=("blade", "veins"))
    options = parser.parse_args()
    tasks = {"blade": (grapevines, blade), "veins": (zelkova, veins)}
    for task, (split, score) in tasks.items():
        if options.only not in (None, task):
            continue
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            held = split(scratch / "held", True)
            score(f"{split.__name__}, shipped", held, options.model)
            if options.minutes:
                trained = phenoscale.train(
                    task, **split(scratch / "own", False), model=options.model,
                    out=scratch / "model", minutes=options.minutes,
                )  # fmt: skip
                score(f"after {trained.steps} steps", held, trained.model)
    if options.only != "veins":
        unlabelled(options.model)
    if options.only != "blade":
        for label, (recall, share, pieces) in tomato(options.model).items():
            row("tomato", label, f"recall {recall:.3f}", f"{share:.1%}", f"{pieces:.0f} components")


if __name__ == "__main__":
    main()
