import csv
import json
import subprocess
import sys

from support import cli, events, settle


def test_the_demo_recovers_its_growth_rates(tmp_path):
    done = cli("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    with open(tmp_path / "phenoscale-demo/rosette-growth.csv", encoding="utf-8-sig") as file:
        rates = [float(row["rgr"]) for row in csv.DictReader(file) if row["position"] == "3"]
    assert abs(sum(rates) / len(rates) / 0.2 - 1) < 0.03
    assert len(list((tmp_path / "phenoscale-demo/rosette-overlays").iterdir())) == 12


def test_a_run_with_a_bad_image_from_start_to_export(images, tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    (images / "bad.jpg").write_text("not a picture")
    settle(images / "bad.jpg")
    done = cli("run", "rosette", images, "--masks", tmp_path / "masks", "--out", out, "--log", log)
    assert done.returncode == 3
    assert "1 failed, 4 ok" in done.stdout
    assert "4/4 images" in done.stderr
    assert events(log, "image_failed")[0]["source"] == str(images / "bad.jpg")
    assert events(log, "cluster_ready")[0]["dashboard"].startswith("http://127.0.0.1:")
    state = json.loads(cli("status", out, "--json").stdout)
    assert state["counts"] == {"ok": 4, "empty": 0, "failed": 1, "skipped": 0}
    assert state["last_run"]["failures"] == {"it has no mask": 1}
    assert state["last_run"]["images_per_second"] > 0
    assert "Wrote 4 rows" in cli("export", out, "rosettes", "--to", tmp_path / "r.parquet").stdout
    assert cli("verify", out).returncode == cli("prune", out).returncode == 0


def test_wrong_usage_is_status_2_with_one_line(tmp_path):
    for arguments in (("run", "rose", tmp_path, "--out", tmp_path / "o"), ("status", tmp_path)):
        done = cli(*arguments)
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_help_imports_nothing_heavy():
    code = "import sys, phenoscale.cli.main; print({'torch', 'dask', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_script_needs_no_main_guard(images, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import phenoscale\nprint('once')\n"
        "results = phenoscale.run('rosette', ['images'], masks='masks', out='o')\n"
        "print(len(results.table('rosettes')))\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "once\n4\n"
