"""Pinning and back-off need no GPU. The tests that do say so when they skip."""

import subprocess
import sys

import numpy as np
import pytest
import scans
import sections
import torch
from support import plant, rows, started

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no GPU")
CLAIM = "from phenoscale.models.devices import gpu_index; print(gpu_index(2), flush=True); input()"


def test_processes_share_gpus_evenly_and_a_dead_ones_place_is_taken_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def claim():
        return started(sys.executable, "-c", CLAIM, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    with claim() as one, claim() as two, claim() as three:
        gpus = {process: int(process.stdout.readline()) for process in (one, two, three)}
        assert sorted(gpus.values()) == [0, 0, 1]
        lonely = max(gpus, key=gpus.get)
        lonely.kill()
        lonely.wait()
        with claim() as heir:
            assert int(heir.stdout.readline()) == 1


def with_room_for(count):
    """A predictor whose network runs out of memory on larger batches, and the sizes that it got."""
    network, sizes = predictor.load(find_model("rosette", "rosette"), "cpu", "fp32")["rosette"], []

    def check(_, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > count:
            raise torch.OutOfMemoryError

    network.network.register_forward_pre_hook(check)
    return network, sizes


def test_the_batch_is_halved_until_it_fits_and_stays_so():
    images = np.stack([plant(seed % 4)[0] for seed in range(8)])
    network, sizes = with_room_for(3)
    np.testing.assert_allclose(network(images)[0], with_room_for(8)[0](images)[0], atol=1e-4)
    network(images[:4])
    assert sizes == [8, 4, 2, 2, 2, 2, 2, 2]
    with pytest.raises(phenoscale.RunError, match="too little free memory"):
        with_room_for(0)[0](images)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_an_error(run, images, tmp_path):
    with pytest.raises(phenoscale.UsageError, match="needs a usable GPU"):
        run(images, device="cuda")
    assert not (tmp_path / "out").exists()


@needs_gpu
def test_a_gpu_gives_the_cpus_results(run, images, tmp_path):
    gpu, cpu = (
        run(images, device="cuda"),
        run(images, device="cpu", precision="fp32", out=tmp_path / "cpu"),
    )
    assert gpu.summary.devices == ["cuda:0, float16"]
    areas = [[row["plant_region_area"] for row in rows(results)] for results in (gpu, cpu)]
    assert areas[0] == pytest.approx(areas[1], rel=0.001)


@needs_gpu
def test_a_gpu_gives_the_cpus_leaves():
    on_gpu = predictor.load(find_model("leaf", "leaf"), "cuda")
    gpu, cpu = (scans.measured(scans.scan().image, own)[1] for own in (on_gpu, None))
    for name, bound in (("blade_area_px", 0.001), ("vein_area_px", 0.01)):
        assert [row[name] for row in gpu] == pytest.approx([row[name] for row in cpu], rel=bound)


@needs_gpu
def test_a_gpu_gives_the_cpus_rings():
    image = sections.simulated("beech", 1, (1501, 603), ring_width=450)[0]
    on_gpu = predictor.load(find_model("wood", "wood"), "cuda")
    gpu, cpu = (sections.measured(image, own=own)[1] for own in (on_gpu, None))
    for name in ("width_px", "lumen_area_px"):
        assert [row[name] for row in gpu] == pytest.approx([row[name] for row in cpu], rel=0.005)
