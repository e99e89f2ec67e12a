"""Seeded properties of the table reader.  Usage: table_properties.py truncation|round-trip [COUNT]"""

import csv
import io
import random
import subprocess
import sys
from pathlib import Path

FRAGMENTS = ["a", "bc", "é", '"', '""', "\\", '\\"', ",", ";", "|", "#", "'", "d e", "7", "f\tg", "\n"]


def run_program(arguments, data):
    return subprocess.run(arguments, input=data, capture_output=True, check=False)


def get_output(arguments, data):
    result = run_program(arguments, data)
    assert result.returncode == 0, (arguments, data, result.stderr)
    return result.stdout


def check_truncation(generator, count):
    """Every cut in the table and at the start of the model, and `count` cuts elsewhere."""
    stream = get_output(["kmeans-init", "-k", "1", "-p"], b"x\n1.5\n20\n3.25\n")
    consumer = ["gmm-em", "-k", "1", "-j", "1"]
    assert b"info\trows\t3\n" in get_output(consumer, stream)
    table_start = stream.index(b"end\n")
    for length in [*range(9), *generator.sample(range(table_start), count), *range(table_start, len(stream))]:
        result = run_program(consumer, stream[:length])
        assert result.returncode in (1, 2) and not result.stdout, stream[:length]


def make_text(generator):
    return "".join(generator.choices(FRAGMENTS, k=generator.randrange(5)))


def escape_cell(cell):
    return cell.replace("\t", "\\t").replace("\n", "\\n")


def check_round_trip(generator, count):
    Path("x.model").write_text("model 1\ncolumn x gaussian\nstart s 1\nmean s 1 0\nvar s 1 1\nend\n")
    classify = ["gmm-classify", "-j", "1", "-m", "x.model"]
    for _ in range(count):
        width = generator.randrange(2, 5)
        position = generator.randrange(width)
        rows = [[f"n{make_text(generator)}{i}".replace("\n", "") for i in range(width)]]
        rows += [[make_text(generator) for _ in range(width)] for _ in range(generator.randrange(1, 30))]
        for index, row in enumerate(rows):
            row[position] = f"{generator.random():.2f}" if index else "x"
        saved = io.StringIO()
        csv.writer(
            saved,
            delimiter=generator.choice(",\t;|"),
            quoting=generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            lineterminator=generator.choice(["\n", "\r\n"]),
        ).writerows(rows)
        table = saved.getvalue().encode()
        expected = [[escape_cell(cell) for cell in row] for row in rows]
        once = get_output(classify, table)
        passed_on = get_output(["gmm-em", "-j", "1", "-m", "x.model", "-i", "0", "-p"], table)
        for output in once, get_output(classify, once), get_output(classify, passed_on):
            actual = [row[:width] for row in csv.reader(io.StringIO(output.decode()), delimiter="\t")]
            assert actual == expected, (table, output)


if __name__ == "__main__":
    check = {"truncation": check_truncation, "round-trip": check_round_trip}[sys.argv[1]]
    check(random.Random(1), int(sys.argv[2]) if len(sys.argv) > 2 else 30)
