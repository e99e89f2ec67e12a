"""Baum-Welch, or EM for a mixture, on Apache Spark.

usage: spark-submit train-spark.py STEPS TOLERANCE MODEL TABLE TRAINED [OPTION...]

TABLE is tab-separated, with a header and one row on each line, at any location that Spark can read.  A
pattern may name several files.  The table is split only between sequences.  STEPS and TOLERANCE are as -i
and -t of hmm-bw.  Each OPTION, such as --split-repeats or --na=-999, is passed to hmm-bw.  The workers look
for hmm-bw in the driver's PATH.
"""

import bisect
import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from pyspark import RDD, StorageLevel
from pyspark.sql import SparkSession, functions

MIXTURE_BLOCK_ROWS = 1000

# The line number, the index of its file or of its part between headers, and its sequence name.
RowKey = tuple[int, int, bytes]
KeyFunction = Callable[[int, bytes], bytes]


def read_lines(spark: SparkSession, table: str) -> "RDD[tuple[tuple[str, bytes], int]]":
    """Return ((file, line), line number) in file order.  Lines stay bytes, so any encoding is preserved."""
    frame = spark.read.text(table).select(
        "_metadata.file_path",
        "_metadata.file_block_start",
        functions.monotonically_increasing_id(),
        functions.col("value").cast("binary"),
    )
    rows = frame.rdd.map(lambda row: ((row[0], row[1], row[2]), bytes(row[3])))
    ordered = rows.sortByKey(numPartitions=max(rows.getNumPartitions(), spark.sparkContext.defaultParallelism))
    lines = ordered.map(lambda row: (row[0][0], row[1].removeprefix(b"\xef\xbb\xbf")))
    return lines.filter(lambda row: bool(row[1])).zipWithIndex()


def find_record(model: bytes, keyword: bytes) -> bytes | None:
    """Return the first field of the model's first record with this keyword."""
    records = (line.split(b"\t") if b"\t" in line else line.split() for line in model.splitlines())
    return next((fields[1] for fields in records if fields[:1] == [keyword]), None)


def unquote_cell(cell: bytes) -> bytes:
    return cell.strip().strip(b'"').strip()


def normalize_name(name: bytes) -> bytes:
    return re.sub(rb"[ .]", b"_", unquote_cell(name)).lower()


def make_key_function(model: bytes, header: bytes) -> KeyFunction:
    """Return a function of a line number and a line that is constant within each sequence."""
    if find_record(model, b"trans") is None and find_record(model, b"intensity") is None:
        return lambda number, line: b"%d" % (number // MIXTURE_BLOCK_ROWS)
    names = [normalize_name(name) for name in header.split(b"\t")]
    for name in (normalize_name(find_record(model, b"sequence") or b"seq"), b"seq"):
        if name in names:
            column = names.index(name)
            return lambda number, line: unquote_cell(b"".join(line.split(b"\t")[column : column + 1]))
    return lambda number, line: b""


def join_rows(rows: Iterable[tuple[RowKey, bytes]], allows_repeats: bool) -> Iterator[bytes]:
    """Yield a shard's lines, with a blank line between any two that were not adjacent."""
    seen = set()
    next_number = None
    for (number, part, name), line in rows:
        if number != next_number and (part, name) in seen and not allows_repeats:
            raise ValueError(f"sequence {name!r} is interleaved with another; sort the rows, or give --split-repeats")
        if next_number not in (None, number):
            yield b""
        yield line
        seen.add((part, name))
        next_number = number + 1


def compute_statistics(command: list[str], path: str, head: bytes, lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the statistics of one shard, unless it is empty."""
    with tempfile.TemporaryFile() as shard:
        shard.write(head)
        shard.writelines(line + b"\n" for line in lines)
        if shard.tell() > len(head):
            shard.seek(0)
            yield subprocess.check_output(command, stdin=shard, env={**os.environ, "PATH": path})


def make_shards(model: bytes, table: str, allows_repeats: bool) -> "tuple[bytes, RDD[bytes]]":
    """Return the header, and the rows in partitions of whole sequences."""
    lines = read_lines(SparkSession.builder.appName("hmm-bw").getOrCreate(), table)
    lines.persist(StorageLevel.MEMORY_AND_DISK)
    header, first_row = (line for (_, line), _ in lines.take(2))
    # In a table of one column, the header's word is data except on the first line of a file.
    starts = set(lines.map(lambda row: (row[0][0], row[1])).reduceByKey(min).values().collect())
    header_rows = lines.filter(lambda row: row[0][1] == header and (row[1] in starts or b"\t" in first_row))
    header_numbers = set(header_rows.values().collect())
    boundaries = sorted(starts | header_numbers)
    # R writes no name above its row names.
    full_header = b"\t" + header if first_row.count(b"\t") == header.count(b"\t") + 1 else header
    get_key = make_key_function(model, full_header)
    rows = lines.filter(lambda row: row[1] not in header_numbers).map(
        lambda row: ((row[1], bisect.bisect(boundaries, row[1]), get_key(row[1], row[0][1])), row[0][1])
    )
    shards = rows.repartitionAndSortWithinPartitions(lines.getNumPartitions(), lambda key: zlib.crc32(key[2], key[1]))
    return full_header, shards.mapPartitions(partial(join_rows, allows_repeats=allows_repeats))


def main(steps: str, tolerance: str, model_path: str, table: str, trained: str, *options: str) -> None:
    if not steps.isdecimal():
        sys.exit(f"train-spark.py: STEPS is {steps!r}; give a whole number in digits")
    with open(model_path, "rb") as file:
        model = file.read()
    header, shards = make_shards(model, table, "--split-repeats" in options)
    shards.persist(StorageLevel.MEMORY_AND_DISK)
    command = ["hmm-bw", "--stats", "-q", "-j", "1", "-H", "-b", "-d", "tab", *options]
    command += [] if "--split-repeats" in options else ["--split-repeats"]  # join_rows() has checked the names
    for _ in range(int(steps)):
        head = model + b"\n" + header + b"\n"
        statistics = shards.mapPartitions(partial(compute_statistics, command, os.environ["PATH"], head)).collect()
        command = ["hmm-update", "-t", tolerance, "--min-rows", "1"]  # Partitions may be identical.
        model = subprocess.check_output(command, input=b"\n".join([model, *statistics]))
        if b"\ninfo\tconverged\tyes\n" in model:
            break
    with open(trained, "wb") as output:
        output.write(model)


if __name__ == "__main__":
    if len(sys.argv) < 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
