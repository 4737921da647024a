"""Patterns, manifests, users' tables and facility layouts."""

import csv
import json
import shutil
from datetime import datetime

import openpyxl
import pytest
from support import by_name, contents, plant, rows, save, statuses

import phenoscale
from phenoscale.sources import spreadsheet
from phenoscale.sources.metadata import read_metadata
from phenoscale.sources.pattern import Pattern


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        (
            "{plant}_{time:%Y-%m-%d}",
            "x/007_2026-03-04.png",
            {"plant": "007", "time": "2026-03-04T00:00:00"},
        ),
        (
            "{plant} {time:%Y-%m-%d %H-%M-%S}",
            "A1 2026-03-04 09-30-00.png",
            {"plant": "A1", "time": "2026-03-04T09:30:00"},
        ),
        (
            "{plant} {time}.png",
            "Col-0 b 2026-03-04 09-30-00.PNG",
            {"plant": "Col-0 b", "time": "2026-03-04T09:30:00"},
        ),
        (
            "{plant}_{time:%Y_%m_%d}",
            "a_b_2026_03_04.png",
            {"plant": "a_b", "time": "2026-03-04T00:00:00"},
        ),
        (
            "{date:%Y%m%d}/{tray}-{time:%H%M}",
            "20260304/T1-0930.jpg",
            {"tray": "T1", "time": "2026-03-04T09:30:00"},
        ),
        ("{plant}/*({dose})", "p.1/img (0.5).tif", {"plant": "p.1", "dose": "0.5"}),
    ],
)
def test_patterns(pattern, path, fields):
    assert Pattern(pattern).fields(path) == fields


CLEAN = "plant,genotype,dose,sowing_date\n007,Größe,0.5,2026-02-13\n7,Ler,1.25,2026-02-03\n"
EXPECTED = {
    "007": {"genotype": "Größe", "dose": "0.5", "sowing_date": "2026-02-13T00:00:00"},
    "7": {"genotype": "Ler", "dose": "1.25", "sowing_date": "2026-02-03T00:00:00"},
}
GERMAN = "Plant;Genotype;Dose;Sowing date\r\n007;Größe;0,5;13.02.2026\r\n7;Ler;1,25;03.02.2026\r\n"
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "german excel": GERMAN.encode("cp1252"),
    "title": f"Trial 7, spring\n\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "repeated row": (CLEAN + "7,Ler,1.25,2026-02-03\n").encode(),
    "american": CLEAN.replace("2026-02-13", "2/13/2026").replace("2026-02-03", "2/3/2026").encode(),
}


def joined(path, content=None, date_order=None):
    if content is not None:
        path.write_bytes(content)
    return read_metadata(str(path), {"plant"}, trays=False, date_order=date_order).join.rows


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_spreadsheets_save_them(tmp_path, form):
    assert joined(tmp_path / "t.csv", SAVED[form]) == EXPECTED


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Trial 7"], [], ["PLANT", "Genotype", "Dose", "Sown"]):
        book.active.append(row)
    book.active.append([7, "Größe", 0.5, datetime(2026, 2, 13)])
    book.active.append([7, "Ler", 1.25, datetime(2026, 2, 3)])
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert joined(tmp_path / "t.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "plant,sown\na,03/04/2026\n",
            "line 2: sowing_date 03/04/2026 could be day or month first",
        ),
        ("plant,sown\na,13/04/2026\nb,04/13/2026\n", "line 3.*another order"),
        ("plant,sown\na,46085\n", "line 2: sowing_date is '46085'"),
        ("plant,genotype\na,x\na,y\n", "line 3: plant a has an earlier row"),
        ("plant,note\na,x,y\n", "more cells than the header"),
        ("name,genotype\na,x\n", "no column called plant"),
    ],
)
def test_a_doubtful_table_gets_a_message(tmp_path, text, message):
    with pytest.raises(phenoscale.UsageError, match=message):
        joined(tmp_path / "t.csv", text.encode())


def test_the_order_of_a_date_can_be_given(tmp_path):
    found = joined(tmp_path / "t.csv", b"plant,sown\na,03/04/2026\n", "dmy")
    assert found["a"]["sowing_date"].startswith("2026-04-03")


def test_decimal_commas_with_grouped_thousands(tmp_path):
    found = joined(tmp_path / "t.csv", b"plant;dose\na;1,5\nb;1.200,5\nc;1 200\n")
    assert [row["dose"] for row in found.values()] == ["1.5", "1200.5", "1200"]


def test_a_huge_table_is_refused_unread(tmp_path):
    with open(tmp_path / "t.csv", "wb") as file:
        file.truncate((spreadsheet.LARGEST_MB + 1) * 2**20)
    with pytest.raises(phenoscale.UsageError, match="larger than the limit"):
        joined(tmp_path / "t.csv")


@pytest.fixture
def named(tmp_path):
    for seed, name in enumerate(("007_2026-03-04", "7_2026-03-04", "8_2026-03-05", "stray")):
        save(tmp_path / f"named/{name}.png", plant(seed)[0])
    (tmp_path / "t.csv").write_text(CLEAN + "9,Ws,2,2026-02-03\n", encoding="utf-8")
    return {
        "inputs": tmp_path / "named",
        "pattern": "{plant}_{time:%Y-%m-%d}",
        "metadata": tmp_path / "t.csv",
    }


def test_a_join_adds_columns_and_no_rows(run, named):
    results = run(**named)
    found = [(row["plant"], row["genotype"], row["date"]) for row in rows(results)]
    assert found == [
        ("007", "Größe", "2026-03-04"),
        ("7", "Ler", "2026-03-04"),
        ("8", None, "2026-03-05"),
    ]
    assert statuses(results)["stray.png"] == "skipped"


def test_a_dry_run_shows_examples_and_every_mismatch(run, named):
    notices = "\n".join(run(**named, dry_run=True).summary.notices)
    for expected in (
        "3 of 4 images matched",
        "does not match the pattern (1): stray.png",
        "Images with no row in the metadata (1): 8",
        "Metadata rows with no image in this input (1): 9",
        "007_2026-03-04.png: plant=007, time=2026-03-04T00:00:00, genotype=Größe",
    ):
        assert expected in notices


def test_changed_metadata_redoes_no_image(run, named, tmp_path):
    run(named["inputs"])
    run(**named)
    named["metadata"].write_text("plant,line\n007,a\n7,b\n8,c\n")
    results = run(**named)
    assert results.summary.processed == 0
    assert [row["line"] for row in rows(results) if row["plant"]] == ["a", "b", "c"]
    assert "genotype" not in {name for row in rows(results) for name in row if row[name]}
    before = contents(tmp_path / "out")
    run(named["inputs"])
    assert contents(tmp_path / "out") == before


def test_a_manifest_is_the_input_and_its_scale_comes_first(run, images, tmp_path):
    (tmp_path / "list.csv").write_text(
        "File,Plant,Time,um_per_px\nimages\\p0.png,a,2026-03-04 09:30,200\n"
        "images/p1.png,b,2026-03-04 09:31,\nimages/gone.png,c,,\n"
    )
    results = run(manifest=tmp_path / "list.csv", um_per_px=100)
    scales = [(row["plant"], row["um_per_px"], row["scale_source"]) for row in rows(results)]
    assert scales == [("a", 200, "metadata"), ("b", 100, "option")]
    assert statuses(results)["images/gone.png"] == "failed"


def test_users_text_stays_text_in_a_csv(run, images, tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "-1.5"]
    table = "".join(f"p{n},{cell},x\n" for n, cell in enumerate(cells))
    (tmp_path / "t.csv").write_text(f"plant,note,total_area\n{table}")
    run(images, pattern="{plant}", metadata=tmp_path / "t.csv")
    phenoscale.export(tmp_path / "out", "rosettes", tmp_path / "e.csv")
    with open(tmp_path / "e.csv", encoding="utf-8-sig") as file:
        exported = list(csv.DictReader(file))
    assert [row["note"] for row in exported] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-1.5"]
    assert (exported[0]["meta_total_area"], exported[0]["total_area"]) == ("x", "25600")


def test_the_phenofront_layout(run, data):
    results = run(data / "shoot/danforth/snapshot_imgdir")
    found = {row["relative"]: row for row in rows(results, "images")}
    assert len(found) == 6
    visible = found["snapshot57383/VIS_SV_0_z1_h1_g0_e82_117770.jpg"]
    assert (visible["camera"], visible["angle"], visible["zoom"]) == ("SV", "0", "1")
    assert (visible["plant"], visible["date"]) == ("Ca031AA010564", "2014-10-22")
    assert "near-infrared" in found["snapshot57383/NIR_SV_0_z1_h1_g0_e65_117779.jpg"]["reason"]


def test_the_phenodata_layout(run, data, tmp_path):
    folder = tmp_path / "experiment"
    folder.mkdir()
    listed = shutil.copy(data / "shoot/danforth/phenodata_metadata.json", folder / "metadata.json")
    path, fields = next(iter(json.loads(listed.read_text())["images"].items()))
    save(folder / path, plant(0)[0])
    (row,) = by_name(run(folder), "images").values()
    assert (row["plant"], row["date"]) == (fields["barcode"], fields["timestamp"][:10])
