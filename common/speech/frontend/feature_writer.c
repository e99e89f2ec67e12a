#include "speech/frontend/feature_writer.h"

#include "text/number.h"
#include "text/record.h"

#include <math.h>

/* Appends a tab and each value to two decimals, which is 1/300 of the smallest feature standard deviation. */
static char *format_hundredths(char *out, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t hundredths = (uint32_t)(fabs(values[i]) * 100 + 0.5), integer_part = hundredths / 100;
        out[0] = '\t';
        out[1] = '-';
        out += 1 + ((values[i] < 0) & (hundredths != 0));
        if (integer_part < 100) {
            *out = (char)('0' + integer_part / 10);
            out += integer_part >= 10;
            *out++ = (char)('0' + integer_part % 10);
        } else
            out = format_count(out, integer_part);
        out[0] = '.';
        out[1] = (char)('0' + hundredths % 100 / 10);
        out[2] = (char)('0' + hundredths % 10);
        out += 3;
    }
    return out;
}

void format_feature_header(UtteranceLabels labels, Buffer *out)
{
    buffer_printf(out, UTTERANCE_COLUMN "%s", labels.speaker.bytes ? "\t" SPEAKER_COLUMN : "");
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        buffer_printf(out, "\t%s", feature_columns[i].name);
    buffer_printf(out, "\t" BANDWIDTH_COLUMN "%s\n",
                  labels.recording.bytes ? "\t" RECORDING_COLUMN "\t" START_COLUMN : "");
}

void format_feature_rows(UtteranceLabels labels, CepstraBlock block, Scratch *scratch, Buffer *out)
{
    double *rows = scratch_reserve(scratch, block.count * FEATURE_COUNT, sizeof *rows);
    for (size_t frame = 0; frame < block.count; frame++)
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            rows[frame * FEATURE_COUNT + i] = block.cepstra[frame * CEPSTRUM_SIZE + i] - block.mean[i];
    mfcc_add_deltas(rows, block.count);
    Buffer prefix = {}, suffix = {};
    buffer_add(&prefix, labels.name);
    if (labels.speaker.bytes)
        record_add_text(&prefix, labels.speaker);
    /* The unit makes the column text, so that the general trainers do not fit it. */
    buffer_printf(&suffix, "\t%uHz", labels.bandwidth);
    if (labels.recording.bytes) {
        record_add_text(&suffix, labels.recording);
        record_add_numbers(&suffix, &labels.start, 1);
    }
    buffer_add(&suffix, view_of("\n"));
    for (size_t frame = block.first; frame < block.end; frame++) {
        char *end =
            buffer_reserve(out, prefix.length + suffix.length + (size_t)FEATURE_COUNT * NUMBER_CAPACITY);
        end = format_hundredths(put_view(end, buffer_view(&prefix)), rows + frame * FEATURE_COUNT,
                                FEATURE_COUNT);
        buffer_commit(out, put_view(end, buffer_view(&suffix)));
    }
    free(prefix.bytes);
    free(suffix.bytes);
}
