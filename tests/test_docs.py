import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run: python docs/generate.py"


def test_links_lead_to_pages_and_headings():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")):
            text = (page.parent / name if name else page).read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text.lower().replace(",", ""), re.M)
            assert anchor in ("", *(h.replace(" ", "-") for h in headings)), (page, name, anchor)
