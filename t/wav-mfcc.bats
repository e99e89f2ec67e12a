#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
load common
load speech

# print_little_endian BYTES VALUE...: little-endian numbers.
print_little_endian() {
    local value i escapes=
    for value in "${@:2}"; do
        for ((i = 0; i < $1; i++)); do printf -v escapes '%s\\%03o' "$escapes" $((value >> 8 * i & 255)); done
    done
    printf '%b' "${escapes//\\/\\0}"
}

# print_samples FORM [CHANNELS]: 800 samples of one signal, which each form holds exactly.  A second channel differs
# from the first by as much as leaves their mean the same.
print_samples() {
    LC_ALL=C awk -v form="$1" -v channels="${2:-1}" '
        function put(value, bytes) { for (; bytes--; value = int(value / 256)) printf "\\0%03o", value % 256 }
        function real(k, bytes, bias, bits,    size, power) {
            size = k < 0 ? -k : k
            for (power = 0; 2 ^ (power + 1) <= size; power++);
            put(0, bytes - 4)
            put(k ? (k < 0) * 2 ^ 31 + (bias + power - 7 + size / 2 ^ power - 1) * 2 ^ bits : 0, 4)
        }
        BEGIN {
            for (i = 0; i < 800; i++)
                for (c = 0; c < channels; c++) {
                    k = int(60 * sin(i * i / 900)) + i * 7 % 11 + (channels - 1) * (c ? 1 : -1) * (i % 13)
                    if (form == "f32") real(k, 4, 127, 23)
                    else if (form == "f64") real(k, 8, 1023, 20)
                    else if (form == 8) put(k + 128, 1)
                    else { put(0, form / 8 - 1); put(k + 256, 1) }
                }
        }' | { printf '%b' "$(cat)"; }
}

# print_chunk NAME: wraps stdin.
print_chunk() {
    local body size
    body=$(mktemp body.XXXXXX)
    cat >"$body"
    size=$(wc -c <"$body")
    printf %s "$1" && print_little_endian 4 "$size" && cat "$body" && print_little_endian $((size % 2)) 0
}

# print_format CODE BITS [CHANNELS [RATE]]: the body of a format chunk.
print_format() {
    local block=$(($2 * ${3:-1} / 8))
    print_little_endian 2 "$1" "${3:-1}" && print_little_endian 4 "${4:-8000}" $((${4:-8000} * block)) && print_little_endian 2 $block "$2"
}

print_riff() {
    { printf WAVE && cat; } | print_chunk RIFF
}

# print_wav CODE BITS [CHANNELS [RATE]]: a plain file of the samples on stdin.
print_wav() {
    { print_format "$@" | print_chunk 'fmt ' && print_chunk data; } | print_riff
}

# print_wav_with_length LENGTH [MAGIC]: a 16-bit file whose header gives this length.
print_wav_with_length() {
    printf %s "${2:-RIFF}" && print_little_endian 4 "$1" && printf WAVE
    print_format 1 16 | print_chunk 'fmt '
    printf data && print_little_endian 4 "$1" && print_samples 16
}

setup() {
    common_setup
    print_samples 16 | print_wav 1 16 >plain.wav
    wav-mfcc <plain.wav >expected
}

assert_same_features() {
    wav-mfcc --strict | cmp - expected
}

@test "a row every 10 ms, with 39 features whose cepstra have no mean" {
    [ "$(head -n 1 expected | cut -f 1,2,14,15,27,28,40- | xargs)" = 'utt c0 c12 d0 d12 dd0 dd12 bandwidth' ]
    # Windows of 200 samples start at 0, 80, ... 560.
    [ "$(wav-mfcc plain.wav | grep -c ^plain)" -eq 8 ]
    assert_near "$(awk 'NR > 1 { sum += $3 } END { print sum }' expected)" 0 0.04
    [ "$(cut -f 3 expected | sort -u | wc -l)" -eq 9 ]
}

@test "PCM of 8, 24 and 32 bits and floats of 32 and 64 read as 16 bits do" {
    for bits in 8 24 32; do print_samples $bits | print_wav 1 $bits | assert_same_features; done
    for bits in 32 64; do print_samples f$bits | print_wav 3 $bits | assert_same_features; done
}

@test "channels are averaged" {
    print_samples 16 2 | print_wav 1 16 2 | assert_same_features
    print_samples f32 2 | print_wav 3 32 2 | assert_same_features
}

@test "extensible headers" {
    print_extensible_chunks() {
        { print_format 65534 "$2" && print_little_endian 2 22 "$2" && print_little_endian 4 4 "$1" 0x100000 0xaa000080 0x719b3800; } | print_chunk 'fmt '
        print_chunk data
    }
    print_samples 24 | print_extensible_chunks 1 24 | print_riff | assert_same_features
    print_samples f32 | print_extensible_chunks 3 32 | print_riff | assert_same_features
}

@test "other chunks, of odd size too, before and after the data" {
    {
        printf odd | print_chunk JUNK
        print_format 1 16 | print_chunk 'fmt '
        printf 'INFO data' | print_chunk LIST
        print_samples 16 | print_chunk data
        print_samples 8 | print_chunk 'id3 '
    } | print_riff | assert_same_features
}

@test "a length that a pipe leaves unknown" {
    for length in 0 0x7ffff000 0x7fffffff 0xffffffff; do print_wav_with_length $length | assert_same_features; done
    print_wav_with_length 0xffffffff RF64 | assert_same_features
}

@test "what sox writes, to a file or a pipe" {
    require_program sox
    for form in '-b 24' '-b 32' '-e float -b 32' '-e float -b 64' '-c 3'; do
        # shellcheck disable=SC2086 # several options
        sox plain.wav $form other.wav
        assert_same_features <other.wav
    done
    print_samples 16 | sox -V1 -t raw -r 8000 -e signed -b 16 -L - -t wav - | assert_same_features
}

@test "any rate gives 100 frames a second" {
    for rate in 1000 11025 22050 44100 96000; do
        [ "$(head -c $((2 * rate)) /dev/zero | print_wav 1 8 1 $rate | wav-mfcc | grep -c ^stdin)" -eq 198 ]
    done
}

@test "digital silence, a single sample and floats that are not numbers give finite features" {
    { head -c 2000 /dev/zero && print_samples 16; } | print_wav 1 16 | wav-mfcc >actual
    print_little_endian 2 7 | print_wav 1 16 | wav-mfcc >>actual
    { print_little_endian 4 0x7fc00000 0x7f800000 0x7f7fffff && print_samples f32; } | print_wav 3 32 | wav-mfcc >>actual
    [ "$(grep -cE '^stdin(.-?[0-9]{1,3}\.[0-9]{2}){39}.4000Hz$' actual)" -eq $((21 + 1 + 8)) ]
}

@test "a file shorter than its header says is used, with a warning" {
    print_wav_with_length 2000000000 >short.wav
    assert_messages 0 'warning: short.wav: it is shorter than its header says' wav-mfcc short.wav
    [ "${#lines[@]}" -eq 9 ]
    assert_messages 1 'shorter than its header' wav-mfcc --strict short.wav
}

@test "other formats get a pointer to sox, and damage is named" {
    printf 'fLaC and so on, for a while' >song.flac
    assert_messages 1 'song.flac: it is not a WAV file*sox' wav-mfcc song.flac
    print_samples 8 | print_wav 7 8 >mu-law.wav
    assert_messages 1 'neither PCM nor floating point*sox' wav-mfcc mu-law.wav
    head -c 30 plain.wav >cut.wav
    assert_messages 1 'cut.wav: *truncated' wav-mfcc cut.wav
    print_wav 1 16 </dev/null >none.wav
    assert_messages 1 'no samples' wav-mfcc none.wav
    print_samples 16 | print_wav 1 16 0 >mute.wav
    assert_messages 1 'damaged' wav-mfcc mute.wav
}

@test "rates with different bandwidths are an error" {
    print_samples 16 | print_wav 1 16 1 16000 >fast.wav
    assert_messages 1 'fast.wav: its rate is 16000 Hz, but that of plain.wav is 8000 Hz' wav-mfcc plain.wav fast.wav
}

@test "rates and sizes past the limits are rejected, and a declared size allocates no memory" {
    require_native
    for rate in 999 768001 4000000000; do
        print_samples 16 | print_wav 1 16 1 $rate >bad.wav
        assert_messages 1 'limits of 1000 to 768000 Hz' run_with_limits wav-mfcc bad.wav
    done
    { printf RIFF && print_little_endian 4 4000000000 && printf WAVELIST && print_little_endian 4 3999999000 && print_samples 16; } >bad.wav
    assert_messages 1 'truncated or damaged' run_with_limits wav-mfcc bad.wav
    print_wav_with_length 2000000000 >claim.wav
    assert_messages 0 'shorter than its header' run_with_limits wav-mfcc claim.wav
    cp plain.wav huge.wav && truncate -s 4097M huge.wav
    assert_messages 1 'limit of 4 GB' run_with_limits wav-mfcc huge.wav
    assert_messages 1 'not a WAV file' run_with_limits wav-mfcc /dev/zero
}

@test "a corpus has paths relative to its directory, and one mean for each speaker" {
    mkdir corpus
    print_samples 16 | print_wav 1 16 >corpus/loud.wav
    head -c 1600 /dev/zero | print_wav 1 16 >corpus/mute.wav
    printf 'utt,speaker,path\na,one,loud.wav\nb,two,%s\nc,one,mute.wav\n' "$PWD/plain.wav" >corpus/list.csv
    wav-mfcc --corpus corpus/list.csv >actual
    diff <(grep ^b actual | cut -f 3-) <(tail -n +2 expected | cut -f 2-)
    assert_near "$(awk '$2 == "one" { sum += $3 } END { print sum }' actual)" 0 0.08
    [ "$(awk '$1 == "a" && $3 > 10 || $1 == "c" && $3 < -10' actual | wc -l)" -eq 16 ]
}

@test "one unreadable recording of a corpus is named and counted, and many fail the run" {
    printf 'utt\tpath\na\tplain.wav\nb\tlost.wav\nc\tplain.wav\n' >list
    assert_messages 0 'utterance b is left out: lost.wav*1 of 3 utterances left out (1 unreadable)' wav-mfcc --corpus list
    [ "${#lines[@]}" -eq 17 ]
    printf 'd\tlist\n' >>list
    assert_messages 1 '2 of 4 utterances left out (2 unreadable), which is too many' wav-mfcc --corpus list
}

@test "two utterances of one name are an error" {
    printf 'utt\tpath\na\tplain.wav\na\tplain.wav\n' >list
    assert_messages 1 "list:3: duplicate utterance name 'a'" wav-mfcc --corpus list
    assert_messages 2 'not both' wav-mfcc --corpus list plain.wav
}

@test "identical output for any --threads and --memory" {
    "$EXAMPLES/toy-speech" 12
    assert_deterministic wav-mfcc --corpus train.tsv
}

@test "the ds64 chunk gives the length of an RF64 file" {
    print_rf64() {
        printf 'RF64\377\377\377\377WAVE'
        { print_little_endian 8 0 "$1" 0 && print_little_endian 4 0; } | print_chunk ds64
        print_format 1 16 | print_chunk 'fmt '
        printf 'data\377\377\377\377' && tail -c 1600 plain.wav
    }
    { print_rf64 1600 && print_chunk axml <plain.wav; } >trailer.wav
    assert_same_features <trailer.wav
    assert_same_features < <(cat trailer.wav)
    print_rf64 5000000000 >short.wav
    assert_messages 0 'shorter than its header says' wav-mfcc short.wav
}

@test "a non-blocking pipe is read to its end" {
    require_program python3
    { sleep 0.3 && cat plain.wav; } | { python3 -c 'import os; os.set_blocking(0, False)' && assert_same_features; }
}

@test "start and end select the same samples as a file of that segment" {
    tail -c 1280 plain.wav | head -c 960 | print_wav 1 16 >part.wav
    printf 'utt,path,start,end\npart,plain.wav,0.02,0.08\n' >list
    wav-mfcc --corpus list >actual
    cut -f 1-41 actual | cmp - <(wav-mfcc part.wav)
    assert_equal "$(cut -f 42- actual | uniq | xargs)" 'recording start plain 0.02'
    printf 'utt,path,start,end\npart,plain.wav,20,80\n' >list
    assert_messages 1 "ends before the segment's start" wav-mfcc --corpus list
    printf 'utt,path,start,end\npart,plain.wav,0.08,0.02\n' >list
    assert_messages 1 'list:2: the segment from 0.08 to 0.02 s is invalid' wav-mfcc --corpus list
}

@test "one sound at two sample rates has the same features" {
    require_program sox
    sox -R -n -r 48000 -b 16 high.wav synth 0.5 whitenoise vol 0.3
    sox -R high.wav -r 22050 low.wav
    printf 'utt,speaker,path\nhigh,one,high.wav\nlow,one,low.wav\n' >list
    wav-mfcc --corpus list | awk '$1 == "low" { c0 += $3; c1 += $4; count++ } END { print c0 / count, c1 / count }' >means
    read -r c0 c1 <means
    assert_near "$c0" 0 0.3
    assert_near "$c1" 0 0.6
}
