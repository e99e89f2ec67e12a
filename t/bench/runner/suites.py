"""The jobs of each suite. Every function here takes a seed and a scale for the number of rows."""

import random
from dataclasses import replace
from functools import partial

import agree
from inputs import Model, Rewritten, Table
from jobs import Job, make_peer_job, make_shell_command, make_solo_job
from timing import Command


def workloads(seed, scale):
    model = partial(Model, seed)
    tables = {
        "a": Table(model(2, symbols=6), 1, 10_000_000),
        "b": Table(model(32, symbols=64), 2000, 250),
        "c": Table(model(256, symbols=64), 1, 20_000),
        "d": Table(model(16, dims=13), 1000, 300),
        "e": Table(model(8, dims=39, mixtures=8), 500, 200),
        "f_diag": Table(model(64, dims=39, hmm=False), 1, 200_000),
        "f_full": Table(model(16, dims=16, full=True, hmm=False), 1, 200_000),
        "g": Table(model(64, dims=32, hmm=False), 1, 500_000),
        "h": Table(model(2, symbols=6), 1, 300),
    }
    return {name.replace("_", "-"): table.scaled(scale) for name, table in tables.items()}


# Workload, task, training steps, least ratio to the fastest peer.
CORE = [
    ("a", "forward", 0, 5),
    ("a", "viterbi", 0, 3),
    ("a", "posterior", 0, 4),
    ("a", "bw", 10, 12),
    ("b", "forward", 0, 10),
    ("b", "viterbi", 0, 10),
    ("b", "posterior", 0, 5),
    ("b", "bw", 10, 25),
    ("c", "forward", 0, 4),
    ("c", "viterbi", 0, 12),
    ("d", "forward", 0, 10),
    ("d", "viterbi", 0, 5),
    ("d", "bw", 10, 20),
    ("e", "viterbi", 0, 6),
    ("e", "bw", 3, 50),
    ("f-diag", "em", 10, 10),
    ("f-full", "em", 10, 12),
    ("g", "kmeans", 20, 5),
    ("h", "viterbi", 0, 4),
]


def core(seed, scale):
    tables = workloads(seed, scale)
    for name, task, steps, target in CORE:
        yield make_peer_job(f"{name}-{task}", task, tables[name], steps, target)


def large(seed, scale):
    """Codebooks and mixtures with many states. The k-means tables resemble embeddings: their spectrum decays."""
    for states, rows, dims in (256, 40_000, 384), (1024, 100_000, 128), (4096, 200_000, 24):
        table = Table(Model(seed, states, dims=dims, hmm=False, decay=1), 1, rows).scaled(scale)
        yield make_peer_job(f"kmeans-{states}x{dims}", "kmeans", table, 10, 4, without=["mlpack", "armadillo"])
        yield make_peer_job(f"encode-{states}x{dims}", "encode", table, 0, 4)
    for states, rows, dims, full, steps in (
        (512, 60_000, 60, False, 5),
        (45, 150_000, 26, False, 10),
        (12, 40_000, 90, True, 5),
    ):
        table = Table(Model(seed, states, dims=dims, full=full, hmm=False), 1, rows).scaled(scale)
        yield make_peer_job(f"em-{states}x{dims}", "em", table, steps, 4)
        yield make_peer_job(f"classify-{states}x{dims}", "classify", table, 0, 4)


def random_shapes(seed):
    """Yields a name, a model and its tasks. Each seed pairs the sizes differently."""
    rng = random.Random(seed)
    hmm_tasks = {"forward": 0, "viterbi": 0, "posterior": 0, "bw": 3}
    for states, dims, width in zip((3, 5, 19, 150), rng.sample((1, 2, 7, 25), 4), rng.sample((1, 2, 7, 25), 4)):
        symbols = round(2 ** rng.uniform(1, 9))
        full = rng.random() < 0.5 and states * width < 500  # larger ones collapse on so few rows
        yield f"k{states}-v{symbols}", Model(seed, states, symbols=symbols), hmm_tasks
        yield f"k{states}-d{dims}", Model(seed, states, dims=dims), hmm_tasks
        mixture = Model(seed, states, dims=width, hmm=False)
        yield f"k{states}-d{width}-{'full' if full else 'diag'}", replace(mixture, full=full), {"em": 5}
        yield f"k{states}-d{width}", mixture, {"kmeans": 10}


def shapes(seed, scale):
    for name, model, tasks in random_shapes(seed):
        # Rough nanoseconds a row for a peer, to give each shape a similar time.
        cost = 100 + model.states**2 * model.hmm + model.dims * (30 + model.states * (model.dims if model.full else 1))
        rows = max(4e8 / cost, 200 * model.states)
        # Lengths from 1 to 2,000 average 263.
        table = Table(model, round(rows / 263), 1, 2000) if model.hmm else Table(model, 1, round(rows))
        for task, steps in tasks.items():
            for way in "file", "pipe":
                yield make_peer_job(f"{name}-{task}-{way}", task, table.scaled(scale), steps, 3, pipe=way == "pipe")


CSV = 'BEGIN { OFS = "," } { $1 = $1; print }'
QUOTED = r'BEGIN { OFS = "\",\"" } { $1 = $1; print "\"" $0 "\"" }'
MISSING = 'BEGIN { srand(1) } NR > 1 { for (i = 1; i <= NF; i++) if (rand() < 0.1) $i = "NA" } 1'
FASTA = (
    'NR == 1 { printf ">sample"; next } NR % 70 == 2 { print "" }'
    ' { printf "%s", substr("ACGT", $1 + 1, 1) } END { print "" }'
)
DNA_MODEL = '$1 == "emit" { $4 = substr("ACGT", $4 + 1, 1) } 1'
CONTINUOUS_FAMILIES = "gamma", "lognormal", "weibull", "beta", "student", "vonmises", "wrappedcauchy"
WORDS = 'NR == 1 { print "word", $2; next } { print "w" NR * 7919 % 1000003, $2 }'


def model_features(seed, scale):
    def table(sequences, length, states, labels=False, **shape):
        return Table(Model(seed, states, **shape), sequences, length, labels=labels).scaled(scale)

    points = table(1, 500_000, 32, dims=13, hmm=False)
    clusters = table(1, 200_000, 8, dims=7, full=True, hmm=False)
    frames = table(1000, 300, 16, dims=13)
    rolls = table(1, 5_000_000, 2, symbols=6)
    counts = table(1, 1_000_000, 4)

    yield make_peer_job("count-classifier", "count", table(1, 500_000, 4, dims=13, hmm=False, labels=True))
    yield make_solo_job("count-categorical", "hmm-count -l true_state", table(10_000, 250, 32, symbols=64, labels=True))
    yield make_solo_job("count-gaussian", "hmm-count -l true_state", replace(frames, labels=True))
    yield make_solo_job("count-mixtures", "hmm-count -l true_state -M 4 -c diag", replace(frames, labels=True))
    yield make_peer_job("classify-diag", "classify", points)
    yield make_peer_job("classify-full", "classify", clusters)
    yield make_peer_job("encode", "encode", points)
    yield make_solo_job("encode-mahalanobis", "vq-encode --bare --mahalanobis -m {model}", clusters, clusters.model)
    for name, like in ("categorical", rolls), ("gaussian", frames):
        words = ["hmm-sample", "-m", like.model, "-n", like.length, "--sequences", like.sequences]
        yield Job(f"sample-{name}", Command(words))

    yield make_peer_job("fit-kmeans", "fit-kmeans", points, target=1)
    yield make_peer_job("fit-gmm", "fit-gmm", clusters, target=1)
    yield make_peer_job("fit-hmm-gaussian", "fit-hmm", table(500, 300, 5, dims=3, full=True), target=1)
    yield make_peer_job(
        "fit-hmm-categorical", "fit-hmm", table(1, 1_000_000, 2, symbols=6), 0, 1, options="-e categorical"
    )
    yield make_peer_job("fit-hmm-poisson", "fit-hmm", counts, target=1, options="-e poisson")
    yield make_solo_job("fit-gmm-bic", "gmm-em -k 1:8", clusters)
    yield make_solo_job("fit-hmm-left-right", "hmm-bw -k 5 -c diag --topology left-right", frames)
    for kind in "tied", "spherical":
        yield make_solo_job(f"em-{kind}", f"gmm-em -m {{model}} -t 0 -i 10 -c {kind}", clusters, clusters.model.start())
    weighted = Rewritten(clusters, '{ print $0, NR == 1 ? "w" : 1 + NR % 3 }')
    yield make_solo_job("em-weights", "gmm-em -m {model} -t 0 -i 10 -w w", weighted, clusters.model.start())

    for name, template in [
        ("forward-rows", "hmm-forward --rows -m {model}"),
        ("forward-ahead", "hmm-forward --ahead 10 -m {model}"),
        ("viterbi-echo", "hmm-viterbi -m {model}"),
        ("viterbi-lag", "hmm-viterbi --lag 20 -m {model}"),
        ("viterbi-segments", "hmm-viterbi --segments -m {model}"),
        ("viterbi-nbest", "hmm-viterbi --nbest 10 -m {model}"),
        ("posterior-samples", "hmm-posterior --samples 10 -m {model}"),
        ("bw-stats", "hmm-bw --stats -m {model}"),
        ("bw-fix", "hmm-bw -m {model} -t 0 -i 3 --fix emit"),
        ("bw-pass", "hmm-bw -m {model} -t 0 -i 1 -p"),
    ]:
        yield make_solo_job(f"{name}-categorical", template, rolls, rolls.model)
        yield make_solo_job(f"{name}-gaussian", template, frames, frames.model)
    yield Job("forward-best", Command(["hmm-forward", "-m", frames.model, "-m", frames.model.start(), frames]), frames)
    for program in "forward --rows", "posterior", "show --svg":
        name = f"{program.split()[0]}-residuals"
        yield make_solo_job(name, f"hmm-{program} --residuals -m {{model}}", counts, counts.model)
    readings = table(1, 1_000_000, 5, dims=3)
    for name, options in ("confint", ""), ("confint-bootstrap", "--bootstrap 4"):
        script = f'hmm-bw -q -m "$2" -c diag -p "$1" | hmm-confint {options}'
        yield Job(name, make_shell_command(script, readings, readings.model), readings)
    yield make_solo_job("fit-folds", "hmm-bw -k 1:4 --folds 5", table(100, 300, 3, dims=2))
    partly_labeled = Rewritten(replace(frames, labels=True), 'NR > 1 && $1 % 20 != 1 { $NF = "NA" } 1')
    yield make_solo_job("fit-partial-labels", "hmm-bw -c diag -l true_state", partly_labeled)
    for family, source, options in [
        *((name, Rewritten(counts, "NR > 1 { $1 = ($1 + 0.5) / 100 } 1"), "") for name in CONTINUOUS_FAMILIES),
        ("negbinomial", counts, ""),
        ("binomial", counts, "--trials 100"),
        ("categorical", counts, "--order 2"),
    ]:
        yield make_solo_job(f"family-{family}", f"hmm-bw -k 4 -t 0 -i 10 -e {family} {options}", source)
    pipeline = 'kmeans-init -k 16 -c diag -p "$1" | gmm-em -p | hmm-bw -p | hmm-viterbi'
    yield Job("pass-pipeline", make_shell_command(pipeline, frames), frames)

    forward = "hmm-forward -m {model}"
    yield make_solo_job("text-tsv", forward, frames, frames.model)
    yield make_solo_job("text-csv", forward, Rewritten(frames, CSV, ".csv"), frames.model)
    yield make_solo_job("text-quoted", forward, Rewritten(frames, QUOTED, ".csv"), frames.model)
    yield make_peer_job("text-17-digits", "forward", replace(frames, digits=17))
    dna = table(1, 10_000_000, 2, symbols=4)
    dna_model = Rewritten(dna.model, DNA_MODEL, ".model")
    yield make_solo_job("text-fasta", "hmm-viterbi --fasta --bed -m {model}", Rewritten(dna, FASTA, ".fa"), dna_model)

    yield make_peer_job("poisson-forward", "forward", counts)
    yield make_peer_job("poisson-bw", "bw", counts, 10)
    wide = table(1, 50_000, 8, dims=39, full=True, hmm=False)
    with_missing = Rewritten(wide, MISSING)
    yield make_solo_job("missing-full-classify", "gmm-classify --bare -m {model}", with_missing, wide.model)
    yield make_solo_job("missing-full-em", "gmm-em -m {model} -t 0 -i 3", with_missing, wide.model.start())

    singles = table(1_000_000, 1, 4, symbols=6)
    yield make_peer_job("one-row-sequences-forward", "forward", singles, without=["hmmlearn"])
    yield make_solo_job(
        "one-row-sequences-bw", "hmm-bw -m {model} --fix trans -t 0 -i 3", singles, singles.model.start()
    )
    words = Rewritten(table(1, 1_000_000, 4, symbols=2, labels=True), WORDS)
    counting = make_solo_job("distinct-symbols-count", "hmm-count -l true_state -f word", words)
    yield counting
    yield Job(
        "distinct-symbols-viterbi", make_shell_command('hmm-viterbi -m "$PREVIOUS" "$1"', words), words, needs=counting
    )
    sparse = Table(Model(seed, max(round(50_000 * scale), 50), symbols=4, arcs=3), 1, 1000)
    yield make_peer_job("sparse-forward", "forward", sparse)
    yield make_peer_job("sparse-viterbi", "viterbi", sparse)
    yield make_solo_job("sparse-bw", "hmm-bw -m {model} -t 0 -i 1", sparse, sparse.model)


def features(seed, scale):
    for size, share in ("small", 0.002), ("large", 1):
        for job in model_features(seed, scale * share):
            yield replace(job, name=f"{job.name}-{size}")


def threads(seed, scale):
    tables = workloads(seed, scale)
    tables["d-long"] = Table(tables["d"].model, 1, 300_000).scaled(scale)
    training = [(name, task, steps) for name, task, steps, _ in CORE if steps] + [("c", "bw", 3), ("d-long", "bw", 10)]
    for name, task, steps in training:
        one, two = (make_peer_job(name, task, tables[name], steps, options=f"-j {n}").ours for n in (1, 2))
        yield Job(f"threads-{name}-{task}", two, tables[name], check=agree.same_bytes, target=1.7, baseline=one)


def growth(seed, scale):
    small, large = workloads(seed, scale / 10), workloads(seed, scale)
    more = [("d", "posterior", 0), ("f-diag", "classify", 0), ("g", "encode", 0)]
    for name, task, steps in [row[:3] for row in CORE if row[0] != "h"] + more:
        tenth, whole = (make_peer_job(name, task, tables[name], steps).ours for tables in (small, large))
        yield Job(f"growth-{name}-{task}", whole, large[name], baseline=tenth)


def reading(seed, scale):
    """With one state, nearly all the work is parsing."""
    numbers = Table(Model(seed, 1, dims=32), 1, 400_000).scaled(scale)
    symbols = Table(Model(seed, 1, symbols=64), 1, 20_000_000).scaled(scale)
    for name, table, model in [
        ("6-digits", numbers, numbers.model),
        ("17-digits", replace(numbers, digits=17), numbers.model),
        ("csv", Rewritten(numbers, CSV, ".csv"), numbers.model),
        ("symbols", symbols, symbols.model),
    ]:
        yield make_solo_job(f"reading-{name}", "hmm-forward -j 1 -m {model}", table, model)
