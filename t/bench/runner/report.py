"""The tables. Each kind turns a job and its outcome into cells, printed as they come."""

import math
from statistics import geometric_mean

NAME_WIDTH, CELL_WIDTH = 34, 9


def format_number(value):
    """Three significant digits, never with an exponent."""
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}" if value else "0"


class Report:
    """Time, memory and speed of input, with no competitor."""

    columns = ("seconds", "MB", "MB/s")

    def __init__(self, options):
        self.tsv = options.tsv
        self.columns = [*self.columns, *(self.avx2_columns() if options.avx2 else [])]
        self.ratios = {column: [] for column in self.columns if column.endswith("ratio")}
        self.write("job", self.columns, "notes")

    def avx2_columns(self):
        return ["avx2_s"]

    def write(self, name, cells, notes):
        if self.tsv:
            print(name, *cells, notes, sep="\t", flush=True)
        else:
            padded = (cell.rjust(max(CELL_WIDTH, len(column))) for cell, column in zip(cells, self.columns))
            print(" ".join([name.ljust(NAME_WIDTH), *padded, "", notes]).rstrip(), flush=True)

    def cells(self, job, outcome):
        cells = {"avx2_s": outcome.avx2 and outcome.avx2.seconds}
        if ours := outcome.ours:
            cells.update(seconds=ours.seconds, MB=ours.megabytes)
            cells["MB/s"] = outcome.input_megabytes and outcome.input_megabytes / ours.seconds
        return cells

    def shortfalls(self, job, cells):
        return []

    def add(self, job, outcome):
        cells = self.cells(job, outcome)
        for column, ratios in self.ratios.items():
            if cells.get(column):
                ratios.append(cells[column])
        notes = "; ".join(self.shortfalls(job, cells) + outcome.notes)
        self.write(job.name, [format_number(cells.get(column)) for column in self.columns], notes)

    def close(self):
        if self.ratios.get("ratio"):
            means = {column: geometric_mean(ratios) for column, ratios in self.ratios.items() if ratios}
            cells = [format_number(means.get(column)) for column in self.columns]
            self.write("geometric-mean", cells, f"of {len(self.ratios['ratio'])}")


class Ratios(Report):
    """Against the fastest and the leanest peer."""

    columns = (*Report.columns, "peer", "peer_s", "lean_MB", "ratio", "target")

    def avx2_columns(self):
        return ["avx2_s", "avx2_ratio"]

    def cells(self, job, outcome):
        cells = super().cells(job, outcome)
        cells["target"] = job.target and f"{job.target:g}"
        if outcome.competitors:
            peer, fastest = min(outcome.competitors.items(), key=lambda item: item[1].seconds)
            leanest = min(run.megabytes for run in outcome.competitors.values())
            cells.update(peer=peer, peer_s=fastest.seconds, lean_MB=leanest)
            for column, run in ("ratio", outcome.ours), ("avx2_ratio", outcome.avx2):
                cells[column] = run and fastest.seconds / run.seconds
        return cells

    def shortfalls(self, job, cells):
        if not cells.get("ratio"):
            return []
        slow = job.target and cells["ratio"] < job.target
        heavy = job.peers and cells["MB"] > cells["lean_MB"]
        return [note for note, applies in (("under target", slow), ("more memory", heavy)) if applies]


class Threads(Ratios):
    """Two threads against one."""

    columns = ("seconds", "MB", "j1_s", "j1_MB", "ratio", "target")

    def avx2_columns(self):
        return ["avx2_s"]

    def cells(self, job, outcome):
        cells = super().cells(job, outcome)
        return {**cells, "j1_s": cells.get("peer_s"), "j1_MB": cells.get("lean_MB")}


class Growth(Report):
    """All the rows against a tenth of them."""

    columns = ("seconds", "MB", "tenth_s", "tenth_MB", "time_x", "memory_x")

    def cells(self, job, outcome):
        cells = super().cells(job, outcome)
        if outcome.ours and (tenth := outcome.competitors.get("baseline")):
            cells.update(tenth_s=tenth.seconds, time_x=outcome.ours.seconds / tenth.seconds)
            cells.update(tenth_MB=tenth.megabytes, memory_x=outcome.ours.megabytes / tenth.megabytes)
        return cells


class Reading(Report):
    def shortfalls(self, job, cells):
        return ["under 1 GB/s"] if cells.get("MB/s", math.inf) < 1000 else []
