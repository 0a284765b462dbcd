import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "publish.py"

PAGE = """Prose stays.

| Case | What is timed | Runnel | Baseline | Ratio | Target |
| --- | --- | ---: | ---: | ---: | ---: |
| `a<b` | Tuned by hand, 0.99 | 9 µs | 9 µs | **9** | 9 |

| Case | Local | Ratio | Target | Scattered | Ratio | Target |
| --- | ---: | ---: | ---: | ---: | ---: | ---: |
| `sets` | | | | | | |

| Case | Where the time goes |
| --- | --- |
| `other` | So does this. |
"""

RESULTS = [
    {"case": "a<b", "runnel": 3, "baseline": 4, "unit": "us", "target": 0.95, "floor": 2},
    {"case": "sets.local", "runnel": 1254, "baseline": 5000, "unit": "ms", "target": 0.25},
    {"case": "sets.scattered", "runnel": 0.5, "baseline": 100, "unit": "ms", "spread": 0.0012},
]


class Publish(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.page = Path(folder.name, "page.md")
        self.page.write_text(PAGE, encoding="utf-8")

    def publish(self, text, encoding="utf-8"):
        results = self.page.with_name("results.json")
        results.write_text(text, encoding=encoding)
        command = [sys.executable, SCRIPT, results, self.page]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_fills_the_figures_and_marks_a_miss_that_rounding_would_hide(self):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            run = self.publish(json.dumps(RESULTS), encoding)
            self.assertEqual(run.stdout, "Missed: sets.local, 0.251 against 0.25\n")
            expected = PAGE.replace(
                "0.99 | 9 µs | 9 µs | **9** | 9 |", "0.50 | 3.00 µs | 4.00 µs | 0.75 | 0.95 |"
            ).replace(
                "| | | | | | |", "| 1,254 ms | **0.251** | 0.25 | 0.500 ms | 0.005 ± 0.001 |  |"
            )
            self.assertEqual(self.page.read_text(encoding="utf-8"), expected)

    def test_draws_each_case_that_has_a_target_against_it(self):
        self.publish(json.dumps(RESULTS))
        chart = ElementTree.parse(self.page.with_suffix(".svg"))
        labels = [text.text for text in chart.iterfind("{*}text")]
        self.assertEqual(labels[:4], ["a<b", "0.75 of 0.95", "sets.local", "0.251 of 0.25"])
        bars = [bar.get("width") for bar in chart.iterfind("{*}rect[@x]")]
        self.assertEqual(bars, ["237", "301"])

    def test_refuses_anything_but_a_full_run_and_changes_nothing(self):
        for text, cause in [
            (json.dumps(RESULTS[:2]), "no result for sets.scattered"),
            (json.dumps([*RESULTS, {**RESULTS[0], "case": "new"}]), "no row for new"),
            (json.dumps([{**RESULTS[0], "baseline": 0}]), "0 is not a positive number"),
            ('[{"case": "a"}]', "has no 'runnel'"),
            ("", "is not from runnel-bench"),
        ]:
            run = self.publish(text)
            self.assertEqual(run.returncode, 2)
            self.assertIn(cause, run.stderr)
            self.assertEqual(self.page.read_text(encoding="utf-8"), PAGE)
            self.assertFalse(self.page.with_suffix(".svg").exists())


if __name__ == "__main__":
    unittest.main()
