"""The summary as a LaTeX table, with a row for each method and a column for each task and metric."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from textwrap import wrap

import numpy as np
import pandas as pd
from pylatexenc.latexencode import UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from deepcurio.analysis.evaluation_policy import append_policy, split_by_policy

LETTER = 0.066
"""About the inches that a letter takes in `\\small`."""
GAP = 2
"""Between two columns, in letters."""
HEAD = r"""% Interquartile means over seeds, with a (95% interval) or, with few seeds, their [range].
% Bold is the highest-ranked score of a column, whether or not its lead is significant.
% It needs \usepackage{booktabs}. Put \input{summary} into a table, with a caption of your own.
"""
SPACING = r"\small\setlength{\tabcolsep}{4pt}\setlength{\abovetopsep}{4pt}"
"""The last keeps the top rule clear of a caption above it."""
# After the end of a row, LaTeX would read [ and * as part of that command.
_BARE = {"[": "{[}", "*": "{*}", "|": r"\textbar{}", "\n": " ", "\r": " "}
_RULES = [UnicodeToLatexConversionRule(0, {ord(letter): text for letter, text in _BARE.items()}), "defaults"]
escaped = UnicodeToLatexEncoder(conversion_rules=_RULES, unknown_char_warning=False).unicode_to_latex


@dataclass
class Column:
    task: str
    metric: str
    policy: str
    cells: dict[str, str]
    """By method, as LaTeX."""
    letters: int


def summary_table(
    summary: pd.DataFrame, label: Callable[[str], str], width: float, lower_is_better: Collection[str]
) -> str:
    """Columns that do not fit into `width` inches go into further blocks below."""
    methods = {
        method: wrap(label(method), int(0.4 * width / LETTER)) for method in summary["method"].unique()
    }
    room = width / LETTER - max((len(line) for lines in methods.values() for line in lines), default=0)
    scores = summary.drop_duplicates("task").set_index("task")["metric"]
    columns = [
        _column(rows, (-1 if task in lower_is_better else 1) * (metric == scores[task]))
        for (task, metric), metric_rows in split_by_policy(summary).groupby(["task", "metric"], sort=False)
        for _, rows in metric_rows.groupby("policy", sort=False)
    ]
    blocks = list(_packed(columns, room))
    lines = [rf"\begin{{tabular}}{{@{{}}l{'c' * max(map(len, blocks))}@{{}}}}", r"\toprule"]
    for block in blocks:
        lines += _header(block, label, max(10, int(room / max(map(len, blocks))) - GAP))
        for method, name in methods.items():
            if any(method in column.cells for column in block):
                lines.append(_row([_stacked(name, "l"), *(each.cells.get(method, "") for each in block)]))
        lines.append(r"\midrule")
    column_count = 1 + max(map(len, blocks))
    legend = rf"\multicolumn{{{column_count}}}{{@{{}}l@{{}}}}{{\scriptsize {_describe_cells(summary)}}}"
    body = "\n".join([*lines[:-1], r"\bottomrule", legend, r"\end{tabular}"])
    return f"{HEAD}{{{SPACING}%\n{body}}}\n"


def _describe_cells(summary: pd.DataFrame) -> str:
    has_interval = summary["low"].notna()
    forms = {r" (95\% interval)": has_interval, " [range of seeds]": ~has_interval & (summary["scored"] > 1)}
    return "IQM" + " or".join(form for form, rows in forms.items() if rows.any())


def _column(rows: pd.DataFrame, sign: int) -> Column:
    """`sign` makes more better. It is 0 for a metric that is no score."""
    size = rows["iqm"].abs().max()
    decimals = max(0, 2 - math.floor(math.log10(size)) - (size < 1)) if size > 0 else 2
    decimals = 2 if 1 <= size < 10 else decimals
    merits, cells, letters = sign * rows["iqm"].round(decimals), {}, 10
    for row, merit in zip(rows.itertuples(), merits, strict=True):
        has_interval = np.isfinite(row.low)
        ends = (row.low, row.high) if has_interval else (row.min, row.max)
        iqm, low, high = (f"{x:z.{decimals}f}" for x in (row.iqm, *ends))
        best = sign and merit == merits.max() > merits.min()
        remarks = [f"(${low}$, ${high}$)" if has_interval else f"[${low}$, ${high}$]"] * (row.scored > 1)
        remarks += [f"{row.scored} of {row.seeds}"] * (row.scored < row.seeds)
        number = "--" if not row.scored else rf"$\mathbf{{{iqm}}}$" if best else f"${iqm}$"
        remark = ", ".join(remarks)
        cells[row.method] = number + (rf" {{\scriptsize {remark}}}" if remark else "")
        letters = max(letters, len(iqm) + math.ceil(0.75 * len(remark.replace("$", ""))))
    return Column(rows["task"].iloc[0], rows["metric"].iloc[0], rows["policy"].iloc[0], cells, letters)


def _packed(columns: list[Column], room: float) -> Iterator[list[Column]]:
    """As many in a block as fit, if all are as wide as the widest."""
    fitting = max(1, int(room / (GAP + max(column.letters for column in columns))))
    block: list[Column] = []
    for _, group in groupby(columns, lambda column: column.task):
        own = list(group)
        if block and len(block) + len(own) > fitting:
            yield block
            block = []
        while len(own) > fitting:
            yield own[:fitting]
            own = own[fitting:]
        block += own
    yield block


def _header(block: list[Column], label: Callable[[str], str], letters: int) -> list[str]:
    """`letters` is the room of one column."""
    tasks, rules, first = [], [], 2
    for task, group in groupby(block, lambda column: column.task):
        count = len(list(group))
        title = _stacked(wrap(label(task), count * letters), "c")
        tasks.append(rf"\multicolumn{{{count}}}{{c}}{{{title}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    titles = [append_policy(label(column.metric), label(column.policy)) for column in block]
    metrics = [_stacked(wrap(title, letters), "c") for title in titles]
    return [_row(["", *tasks]), " ".join(rules), _row(["Method", *metrics]), r"\midrule"]


def _stacked(lines: list[str], alignment: str) -> str:
    text = r"\\".join(map(escaped, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}" if len(lines) > 1 else text


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
