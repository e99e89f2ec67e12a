/* A checkpoint of hmm-monitor.  The input supplies the sequences, and gets a valid header and checksum unless
 * its first byte is odd.  A state that passes validation must be safe to advance. */
#include "harness.h"

#include "base/cpu.h"
#include "cli/filter/checkpoint_file.h"
#include "model/file.h"
#include "train/monitor/monitor.h"

/* The covariate spares each input the calibration by simulation. */
static const char model_text[] =
    "model 1\ncolumn x gaussian\ncolumn c categorical\nstart a 1\n"
    "trans a a 0.5\ntrans a b 0.5\ntrans b a 1\nmean a 1 0\nvar a 1 1\nmean b 1 3\n"
    "var b 1 1\nemit a c u 1\nemit b c v 1\ncoefficient a x z 1\nend\n";

static void append_word(Buffer *out, uint64_t word)
{
    buffer_add(out, (StringView){(const char *)&word, sizeof word});
}

static Buffer add_header_and_checksum(StringView body, CheckpointIdentity identity)
{
    Buffer file = {};
    buffer_add(&file, view_of("hmm-checkpoint 1\n"));
    buffer_add(&file, (StringView){(const char *)&identity, sizeof identity});
    buffer_add(&file, body);
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < file.length; i++)
        hash = (hash ^ (unsigned char)file.bytes[i]) * 0x100000001b3;
    append_word(&file, hash);
    return file;
}

void fuzz(StringView bytes)
{
    enum { ROW_COUNT = 40 };
    const unsigned flags = take_byte(&bytes);
    const Model *model = model_read(input_open_file(make_input_file(view_of(model_text))));
    const CheckpointIdentity identity = make_checkpoint_identity("hmm-monitor", model);
    const Buffer file = add_header_and_checksum(bytes, identity);
    SequenceStates sequences = {.names = symbol_table_new()};
    checkpoint_parse(flags & 1 ? bytes : buffer_view(&file), "checkpoint", identity, &sequences);
    Monitor *monitor = monitor_new(model, 0.1, 64);
    static const double numbers[2 * ROW_COUNT + MAX_LANES];
    static const Symbol symbols[ROW_COUNT];
    double results[ROW_COUNT * MONITOR_RESULT_COUNT];
    for (size_t i = 0; i < symbol_table_count(sequences.names); i++)
        if (monitor_restore_state(monitor, &sequences.states[i].filter, !(flags & 2)))
            monitor_advance(monitor, &sequences.states[i].filter,
                            (Rows){ROW_COUNT, 2, 1, numbers, symbols, nullptr}, results);
}
