"""Runs one job: our command, then its competitors, then the checks."""

import hashlib
import os
import sys
from dataclasses import dataclass, field, replace

import agree
import peers
from paths import CACHE, Failure
from timing import Command, Run, as_word, best_run, run_once


@dataclass
class Outcome:
    ours: Run = None
    avx2: Run = None
    competitors: dict = field(default_factory=dict)
    input_megabytes: float = None
    notes: list = field(default_factory=list)
    failed: bool = False

    def fail(self, note):
        self.notes.append(note)
        self.failed = True


def get_time_cache(job, peer):
    """The file that remembers a peer's last time on a job."""
    key = hashlib.sha1(repr((job.peers[peer], job.ours.piped)).encode()).hexdigest()[:12]
    return CACHE / "times" / f"{job.name}.{peer}.{key}"


def find_slow_peers(job, factor):
    records = {peer: get_time_cache(job, peer) for peer in job.peers}
    times = {peer: float(record.read_text() or 0) for peer, record in records.items() if record.exists()}
    return {peer for peer in times if times[peer] > factor * min(times.values())}


class Comparison:
    def __init__(self, job, options, scratch):
        self.job, self.options, self.scratch = job, options, scratch
        self.outcome = Outcome()

    def run(self):
        job, outcome = self.job, self.outcome
        try:
            outcome.input_megabytes = job.table and os.path.getsize(job.table) / 1e6
            outcome.ours = self.time_command("ours", self.prepare_command(job))
            if outcome.ours and self.options.avx2:
                outcome.avx2 = self.time_command("avx2", self.prepare_command(job, HMM_SIMD="avx2"))
            for name, command in self.competitors():
                if run := self.time_command(name, command):
                    outcome.competitors[name] = run
        except Failure as error:
            outcome.fail(f"FAILED: {error}")
        self.check()
        self.save_times()
        return outcome

    def prepare_command(self, job, **environment):
        """A job's command, once the job that it needs has been run."""
        environment["SCRATCH"] = str(self.scratch)
        if job.needs:
            previous = self.scratch / hashlib.sha1(repr(job.needs).encode()).hexdigest()
            if not previous.exists():
                run_once(self.prepare_command(job.needs), self.scratch / "needed.out").output.rename(previous)
            environment["PREVIOUS"] = str(previous)
        return replace(job.ours, environment=environment)

    def competitors(self):
        job, options = self.job, self.options
        if job.baseline:
            yield "baseline", job.baseline
        if options.only_us:
            return
        slow = find_slow_peers(job, options.within) if options.within else ()
        for peer, arguments in job.peers.items():
            if not peers.is_installed(peer):
                self.outcome.notes.append(f"{peer} not installed")
            elif peer not in slow:
                yield peer, Command([*peers.get_command(peer), *arguments], job.ours.piped)

    def time_command(self, name, command):
        if self.options.verbose > 1:
            print("+", *map(as_word, command.words), file=sys.stderr)
        try:
            run = best_run(command, self.scratch / f"{name}.out", self.options.repeats)
        except Failure as error:
            return self.outcome.fail(f"{name} FAILED: {error}")
        if self.options.verbose:
            print(f"# {self.job.name}: {name} {run.seconds:.4g} s, {run.megabytes:.1f} MB", file=sys.stderr)
        if word_error := agree.word_error(run):
            self.outcome.notes.append(f"{name} {word_error}")
        return run

    def check(self):
        """Compares the first answer, normally ours, with each of the others."""
        job, outcome = self.job, self.outcome
        if job.proxy and outcome.ours and outcome.competitors:
            proxy = Comparison(job.proxy, self.options, self.scratch).run()
            outcome.notes += proxy.notes
            outcome.failed |= proxy.failed
        if not job.check:
            return
        runs = {"ours": outcome.ours, **outcome.competitors}
        if job.peers and job.check is not agree.fit:
            runs["avx2"] = outcome.avx2
        names = [name for name in runs if runs[name] and name not in job.uncompared]
        for name in names[1:]:
            try:
                if remark := job.check(runs[names[0]], runs[name]):
                    outcome.notes.append(remark)
            except (agree.Disagreement, ValueError) as error:
                outcome.fail(f"{names[0]} DISAGREES with {name}: {error}")

    def save_times(self):
        for peer in self.job.peers.keys() & self.outcome.competitors.keys():
            record = get_time_cache(self.job, peer)
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(str(self.outcome.competitors[peer].seconds))
