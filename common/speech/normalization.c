#include "speech/normalization.h"

#include "base/thread_pool.h"
#include "speech/frontend/mfcc.h"
#include "text/number.h"

#include <math.h>

enum { BLOCK_ROWS = 1024, LIVE_PRIOR_FRAMES = 100 };

/* Energies are floored this far below the peak, so that digital silence resembles a quiet room. */
static constexpr double MAX_DYNAMIC_RANGE = 55.0;

static uint32_t parse_bandwidth(const Corpus *corpus, const Utterance *utterance)
{
    const StringView cell = symbol_table_name(corpus->bandwidths, utterance->bandwidth);
    const size_t digits = strspn(cell.bytes, "0123456789");
    double hertz;
    if (strcmp(cell.bytes + digits, "Hz") != 0 || !parse_number((StringView){cell.bytes, digits}, &hertz) ||
        hertz < MIN_BANDWIDTH || hertz > MAX_BANDWIDTH)
        die_at(store_locate_row(corpus->store, utterance->first_row),
               "the bandwidth '%.*s' is not from %dHz to %dHz; give the table that wav-mfcc writes",
               VIEW_ARGS(cell), MIN_BANDWIDTH, MAX_BANDWIDTH);
    return (uint32_t)hertz;
}

static void match_bandwidths(Corpus *corpus, SpeechModel *speech)
{
    const Utterance *const end = corpus->utterances + corpus->count;
    const bool is_unknown = !speech->bandwidth;
    for (const Utterance *utterance = corpus->utterances; utterance < end && is_unknown; utterance++)
        if (utterance->bandwidth != NO_SYMBOL)
            speech->bandwidth = MIN(speech->bandwidth ? speech->bandwidth : MAX_BANDWIDTH,
                                    parse_bandwidth(corpus, utterance));
    free(corpus->band_converters);
    corpus->band_converters =
        allocate(symbol_table_count(corpus->bandwidths), sizeof *corpus->band_converters);
    for (const Utterance *utterance = corpus->utterances; utterance < end; utterance++) {
        if (utterance->bandwidth == NO_SYMBOL || corpus->band_converters[utterance->bandwidth][0][0] != 0)
            continue;
        const uint32_t bandwidth = parse_bandwidth(corpus, utterance);
        if (bandwidth < speech->bandwidth)
            die_at(store_locate_row(corpus->store, utterance->first_row),
                   "the features end at %u Hz (a sample rate of %u Hz), but the model needs %u Hz; train a "
                   "model on features from wav-mfcc --bandwidth %u",
                   bandwidth, 2 * bandwidth, speech->bandwidth, bandwidth);
        if (bandwidth > speech->bandwidth)
            mfcc_make_band_converter(bandwidth, speech->bandwidth,
                                     corpus->band_converters[utterance->bandwidth]);
    }
}

static void convert_cepstra(const double converter[CEPSTRUM_SIZE][CEPSTRUM_SIZE], double *cepstra)
{
    double converted[CEPSTRUM_SIZE] = {};
    for (size_t from = 0; from < CEPSTRUM_SIZE; from++)
        for (size_t to = 0; to < CEPSTRUM_SIZE; to++)
            converted[to] += cepstra[from] * converter[from][to];
    memcpy(cepstra, converted, sizeof converted);
}

double *corpus_copy_rows(const Corpus *corpus, const Utterance *utterance, size_t first, size_t count,
                         size_t worker)
{
    FrameScratch *scratch = &corpus->scratch[worker];
    const Rows rows = store_rows(corpus->store, utterance->first_row + first, count, &scratch->store);
    double *copy = scratch_reserve(&scratch->rows, count * FEATURE_COUNT, sizeof *copy);
    for (size_t row = 0; row < count; row++)
        memcpy(copy + row * FEATURE_COUNT, rows.numbers + row * rows.number_width,
               FEATURE_COUNT * sizeof *copy);
    if (utterance->bandwidth != NO_SYMBOL && corpus->band_converters[utterance->bandwidth][0][0] != 0)
        for (size_t offset = 0; offset < count * FEATURE_COUNT; offset += CEPSTRUM_SIZE)
            convert_cepstra(corpus->band_converters[utterance->bandwidth], copy + offset);
    return copy;
}

double *corpus_compute_energies(const Corpus *corpus, const Utterance *utterance, size_t worker)
{
    double *energies = allocate(utterance->frames, sizeof *energies);
    for (size_t first = 0; first < utterance->frames; first += BLOCK_ROWS) {
        const size_t count = MIN(BLOCK_ROWS, utterance->frames - first);
        const double *rows = corpus_copy_rows(corpus, utterance, first, count, worker);
        for (size_t row = 0; row < count; row++)
            energies[first + row] = rows[row * FEATURE_COUNT];
    }
    smooth_energies(energies, utterance->frames);
    return energies;
}

typedef struct {
    Corpus *corpus;
    bool is_speech_only; /* if false, the mean is over all frames and nothing is trimmed */
    double prior_frames;
    double *speech_frames; /* per utterance */
} MeanEstimation;

static void measure_utterance(void *context, size_t index, size_t worker)
{
    const MeanEstimation *estimation = context;
    Utterance *utterance = &estimation->corpus->utterances[index];
    double *energies = corpus_compute_energies(estimation->corpus, utterance, worker),
           frames = estimation->prior_frames;
    EnergyLevels levels = {.speech_threshold = -INFINITY};
    if (estimation->is_speech_only) {
        levels = measure_energy_levels(energies, utterance->frames);
        utterance->active = trim_stationary_noise(energies, utterance->frames, levels);
        utterance->min_energy = levels.peak - MAX_DYNAMIC_RANGE;
    }
    for (size_t first = utterance->active.first; first < utterance->active.end; first += BLOCK_ROWS) {
        const size_t count = MIN(BLOCK_ROWS, utterance->active.end - first);
        const double *rows = corpus_copy_rows(estimation->corpus, utterance, first, count, worker);
        for (size_t row = 0; row < count; row++) {
            if (energies[first + row] < levels.speech_threshold)
                continue;
            frames++;
            for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
                utterance->mean[i] += rows[row * FEATURE_COUNT + i];
        }
    }
    for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
        utterance->mean[i] /= MAX(frames, 1);
    estimation->speech_frames[index] = frames;
    free(energies);
}

void corpus_normalize(Corpus *corpus, SpeechModel *speech, bool is_live)
{
    match_bandwidths(corpus, speech);
    for (Utterance *utterance = corpus->utterances; utterance < corpus->utterances + corpus->count;
         utterance++) {
        utterance->active = (FrameRange){0, utterance->frames};
        utterance->min_energy = -INFINITY;
    }
    if (!speech->normalizes_speech && !is_live)
        return;
    MeanEstimation estimation = {corpus, speech->normalizes_speech,
                                 is_live && speech->normalizes_speech ? LIVE_PRIOR_FRAMES : 0,
                                 allocate(corpus->count, sizeof(double))};
    pool_run(corpus->count, measure_utterance, nullptr, &estimation);
    double *speaker_frames = allocate(corpus->speaker_count, sizeof *speaker_frames);
    for (size_t index = 0; index < corpus->count; index++) {
        const Utterance *utterance = &corpus->utterances[index];
        const double frames = estimation.speech_frames[index],
                     total = speaker_frames[utterance->speaker] += frames;
        double *mean = corpus->speakers[utterance->speaker].mean;
        for (size_t i = 0; i < CEPSTRUM_SIZE && frames > 0; i++)
            mean[i] += (utterance->mean[i] - mean[i]) * frames / total;
    }
    free(speaker_frames);
    free(estimation.speech_frames);
}
