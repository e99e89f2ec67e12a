"""Speech jobs, on the AN4 corpus. They ignore the seed and the scale."""

from inputs import Rewritten
from jobs import Job, make_shell_command
from paths import DATA

AN4 = DATA / "an4"

PIPELINE = """
cd "$1" &&
wav-mfcc --corpus train.tsv |
    phone-train -p --lexicon lexicon.tsv --text train.tsv |
    phone-tie -p --text train.tsv |
    phone-train --text train.tsv -M 8 > "$SCRATCH/an4.model" &&
wav-mfcc --corpus test.tsv | phone-decode -m "$SCRATCH/an4.model" --lm an4.lm --reference test.tsv
"""

# Fills a lexicon up to 20,000 entries with random strings of its own phones.
LARGE_LEXICON = """
{ print } NR > 1 { n = split($2, p, " "); for (i = 1; i <= n; i++) phones[count++] = p[i] }
END {
    srand(1)
    for (w = NR; w <= 20000; w++) {
        text = phones[int(rand() * count)]
        for (n = 2 + int(rand() * 6); n > 0; n--) text = text " " phones[int(rand() * count)]
        print "W" w, text
    }
}
"""


def whole(seed, scale):
    yield Job("an4", make_shell_command(PIPELINE, AN4), peers={"kaldi": []}, target=10)


def stage(name, script, needs=None, *arguments):
    return Job(f"speech-{name}", make_shell_command(f'cd "$1" && {script}', AN4, *arguments), needs=needs)


def stages(seed, scale):
    """Alignment and decoding include wav-mfcc, which speech-mfcc times alone."""
    monophones = 'phone-train -p --lexicon "$2" --text train.tsv "$PREVIOUS"'
    test = "wav-mfcc --corpus test.tsv |"

    mfcc = stage("mfcc", "wav-mfcc --corpus train.tsv")
    flat = stage("monophones", monophones, mfcc, "lexicon.tsv")
    tied = stage("tie", 'phone-tie -p --text train.tsv "$PREVIOUS"', flat)
    grown = stage("mixtures", 'phone-train --text train.tsv -M 8 "$PREVIOUS"', tied)
    yield from (mfcc, flat, tied, grown)
    yield stage("align", f'{test} phone-align -m "$PREVIOUS" --text test.tsv', grown)
    yield stage("decode", f'{test} phone-decode -m "$PREVIOUS" --lm an4.lm --reference test.tsv', grown)

    rest = " | phone-tie -p --text train.tsv | phone-train --text train.tsv -M 8"
    large = stage("train-20000-words", monophones + rest, mfcc, Rewritten(AN4 / "lexicon.tsv", LARGE_LEXICON))
    yield large
    yield stage("decode-20000-words", f'{test} phone-decode -m "$PREVIOUS" --reference test.tsv', large)
