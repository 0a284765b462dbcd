#!/usr/bin/env python3
"""Puts the results of `runnel-bench --json` into the tables of a page, and draws its chart."""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

DEFAULT_PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


@dataclass(frozen=True)
class Result:
    case: str
    runnel: float
    baseline: float
    unit: str
    target: float | None
    floor: float | None
    spread: float | None

    @property
    def ratio(self) -> float:
        return self.runnel / self.baseline

    @property
    def misses(self) -> bool:
        return self.target is not None and self.ratio > self.target


def read_results(path: Path) -> dict[str, Result]:
    def positive(value: float) -> float:
        if not 0 < value < float("inf"):
            raise ValueError(f"{value} is not a positive number")
        return value

    try:
        results = [
            Result(
                str(entry["case"]),
                positive(entry["runnel"]),
                positive(entry["baseline"]),
                str(entry["unit"]),
                positive(entry["target"]) if "target" in entry else None,
                positive(entry["floor"]) if "floor" in entry else None,
                float(entry["spread"]) if "spread" in entry else None,
            )
            for entry in json.loads(path.read_bytes())
        ]
    except KeyError as error:
        raise ValueError(f"{path}: a result has no {error}") from error
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is not from runnel-bench --json: {error}") from error
    return {result.case: result for result in results}


def amount_text(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
    return f"{digits} {'µs' if unit == 'us' else unit}"


def ratio_text(result: Result) -> str:
    """Has two decimals, or more where fewer would show nothing or hide a miss."""
    decimals = 2 if result.ratio >= 0.1 else 3
    while result.misses and round(result.ratio, decimals) == result.target:
        decimals += 1
    return f"{result.ratio:.{decimals}f}"


def cell_text(heading: str, old: str, result: Result) -> str:
    if heading in ("Runnel", "Local", "Scattered"):
        return amount_text(result.runnel, result.unit)
    if heading == "Baseline":
        return amount_text(result.baseline, result.unit)
    if heading == "Ratio":
        ratio = ratio_text(result)
        decimals = len(ratio.partition(".")[2])
        spread = "" if result.spread is None else f" ± {result.spread:.{decimals}f}"
        return f"**{ratio}**{spread}" if result.misses else ratio + spread
    if heading == "Target":
        return "" if result.target is None else f"{result.target:g}"
    if result.floor is None:
        return old
    return re.sub(r"(?<=by hand, )[\d.]+", f"{result.floor / result.baseline:.2f}", old)


def fill_tables(page: str, results: dict[str, Result]) -> tuple[str, list[Result]]:
    """Fills each table that has a column of ratios. Also gives the results in the page's order."""
    lines: list[str] = []
    headings: list[str] = []
    shown: dict[str, Result] = {}
    for line in page.splitlines():
        cells = [cell.strip() for cell in line.strip().split("|")[1:-1]]
        if not cells or cells[0] == "Case":
            headings = cells
        elif "Ratio" in headings and cells[0].startswith("`"):
            case = row = cells[0].strip("`")
            for column, heading in enumerate(headings[1:], 1):
                if heading in ("Local", "Scattered"):
                    case = f"{row}.{heading.lower()}"
                if case not in results:
                    raise ValueError(f"there is no result for {case}; the page needs a full run")
                shown[case] = results[case]
                cells[column] = cell_text(heading, cells[column], results[case])
            line = f"| {' | '.join(cells)} |"
        lines.append(line)
    if hidden := results.keys() - shown.keys():
        raise ValueError(f"the page has no row for {', '.join(sorted(hidden))}")
    return "\n".join(lines) + "\n", list(shown.values())


def draw_chart(results: list[Result]) -> str:
    """Gives an SVG with a bar for each case that has a target, as a share of that target."""
    shares = [(result, result.ratio / result.target) for result in results if result.target]
    left, top, row, scale, longest = 260, 34, 15, 300, 1.4
    height = top + row * len(shares) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{height}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, (result, share) in enumerate(shares):
        y = top + row * index
        width = scale * min(share, longest)
        color = "#c8553d" if result.misses else "#2a7f9e"
        parts.append(
            f'<text x="{left - 6}" y="{y + 10}" text-anchor="end">{escape(result.case)}</text>'
            f'<rect x="{left}" y="{y + 1}" width="{width:.0f}" height="11" fill="{color}"/>'
            f'<text x="{left + max(width, scale) + 5:.0f}" y="{y + 10}">'
            f"{ratio_text(result)} of {result.target:g}</text>"
        )
    parts += [
        f'<path d="M{left + scale} {top - 8}V{height - 4}" stroke="black"/>',
        f'<text x="{left}" y="{top - 14}">Ratio to the baseline; shorter is faster</text>',
        f'<text x="{left + scale}" y="{top - 14}" text-anchor="middle">Target</text>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def replace_file(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON of one full run")
    parser.add_argument(
        "page", type=Path, nargs="?", default=DEFAULT_PAGE, help="the chart goes beside it"
    )
    arguments = parser.parse_args()
    try:
        results = read_results(arguments.results)
        page, shown = fill_tables(arguments.page.read_text(encoding="utf-8-sig"), results)
        replace_file(arguments.page.with_suffix(".svg"), draw_chart(shown))
        replace_file(arguments.page, page)
    except (OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    for result in shown:
        if result.misses:
            print(f"Missed: {result.case}, {ratio_text(result)} against {result.target:g}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
