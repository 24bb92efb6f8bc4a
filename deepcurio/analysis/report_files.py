"""Puts a report on the disk so that, however it ends, no table is lost: its own or the last one's."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from deepcurio.errors import ConfigError

MARK = '<meta name="generator" content="deepcurio">'
FORMULA = re.compile(r"(?![-+]?[\d.]+(e[-+]?\d+)?\Z)\s*[-=+@]|[\t\r]")
"""How a text begins that a spreadsheet would run. A number with a sign is none."""


class ReportFiles:
    """`report.html` and `report/` in a folder. Files of the user's own in `report/` are left alone."""

    def __init__(self, home: Path) -> None:
        self.page, self.folder = home / "report.html", home / "report"
        self.earlier = self.folder / "earlier"
        """Holds the last report until a new one is whole."""
        text = self.page.read_text(encoding="utf-8", errors="replace") if self.page.exists() else ""
        if (text or any(self.folder.glob("*"))) and MARK not in text:
            cause = f"{home} holds a report that is not ours to replace."
            raise ConfigError("--out", f"{cause} Name another folder.")
        self.linked = set(re.findall(r'href="report/([^"/]+\.\w+)"', text))

    def write_tables(self, tables: dict[str, pd.DataFrame], latex: str) -> None:
        """The last report is set aside only once all the new tables are written."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.linked:
            self.write_page(f"{MARK}This report is not complete. Run its command again.")
        with TemporaryDirectory(dir=self.folder) as scratch:
            drafts = [Path(scratch, f"{name}.csv") for name in tables]
            for draft, table in zip(drafts, tables.values(), strict=True):
                _without_formulas(table).to_csv(draft, index=False, float_format="%.10g")
            drafts.append(Path(scratch, "summary.tex"))
            drafts[-1].write_text(latex, encoding="utf-8")
            self._set_aside(self.linked | {draft.name for draft in drafts})
            for draft in drafts:
                draft.replace(self.folder / draft.name)

    def write_page(self, text: str) -> None:
        draft = self.page.with_suffix(".html.tmp")
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.page)

    def drop_earlier(self) -> None:
        if (self.earlier / "report.html").exists():
            shutil.rmtree(self.earlier)

    def _set_aside(self, names: set[str]) -> None:
        """What an unfinished report has set aside already is older and whole, and so it stays."""
        files = [file for name in names if (file := self.folder / name).is_file()]
        if files and not (self.earlier / "report.html").exists():
            (self.earlier / "report").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.page, self.earlier / "report.html")
        for file in files:
            kept = self.earlier / "report" / file.name
            file.unlink() if kept.exists() else file.replace(kept)


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    changes = {
        name: {text: f"'{text}" for text in column.unique() if isinstance(text, str) and FORMULA.match(text)}
        for name, column in table.select_dtypes(exclude="number").items()
    }
    return table.assign(
        **{name: table[name].map(texts).fillna(table[name]) for name, texts in changes.items() if texts}
    )
