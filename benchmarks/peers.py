"""Another tool's work on a folder of plants, in a process pool. Needs only that tool.

python benchmarks/peers.py plantcv|size|deeplab FOLDER COUNT
"""

import json
import multiprocessing
import os
import sys
import time
from functools import cache, partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"


def plantcv(path, colour=True):
    """Threshold on Lab a*, fill, and measure size and colour."""
    from plantcv import plantcv as pcv

    image, _, _ = pcv.readimage(str(path))
    green = pcv.threshold.binary(pcv.rgb2gray_lab(image, "a"), 120, "dark")
    mask = pcv.fill(green, 50) if green.any() else green
    pcv.outputs.clear()
    pcv.analyze.size(image, mask)
    if colour:
        pcv.analyze.color(image, mask, colorspaces="hsv")
    return len(json.dumps(pcv.outputs.observations))


@cache
def network():
    import segmentation_models_pytorch as smp

    return smp.DeepLabV3Plus("tu-xception65", encoder_weights=None, classes=4).eval()


def deeplab(path):
    """The mask alone, at 608 px: the size nearest the paper's 602 that the network takes."""
    import cv2
    import torch

    pixels = torch.from_numpy(cv2.resize(cv2.imread(str(path)), (608, 608)))
    with torch.inference_mode():
        return int(network()(pixels[None].permute(0, 3, 1, 2) / 127.5 - 1).argmax(1).sum())


def warm(peer, path, barrier):
    peer(path)
    barrier.wait()


def main():
    """Prints the seconds for the images, without the tool's start and its first image."""
    peers = {"plantcv": plantcv, "size": partial(plantcv, colour=False), "deeplab": deeplab}
    peer, cores = peers[sys.argv[1]], os.cpu_count()
    paths = sorted(Path(sys.argv[2]).rglob("*.*g"))[: int(sys.argv[3])]
    barrier = multiprocessing.Barrier(cores + 1)
    with multiprocessing.Pool(cores, warm, (peer, paths[0], barrier)) as pool:
        barrier.wait(300)
        start = time.perf_counter()
        pool.map(peer, paths, 1)
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
