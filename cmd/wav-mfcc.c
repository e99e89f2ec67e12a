#include "base/diagnostic.h"
#include "cli/options.h"
#include "speech/frontend/feature_table.h"
#include "speech/frontend/live_features.h"

#include <unistd.h>

static const Program program = {
    .name = "wav-mfcc",
    .operands = "[FILE.wav...]",
    .purpose = "turn recordings into a table of cepstral features",
    .options = "corpus bandwidth live",
    .example = "wav-mfcc --corpus test.tsv | phone-decode -m digits.model",
};

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    if (options->corpus && options->files.count)
        die_usage("give either --corpus or WAV files, not both");
    if (!options->corpus && !options->files.count && isatty(STDIN_FILENO))
        die_usage("no recordings; name WAV files, or a table of them with --corpus");
    AudioList list = audio_list_read(options->corpus, options->files);
    (options->live ? extract_live_features
                   : extract_features)(&list, options->bandwidth == UNSET ? 0 : (uint32_t)options->bandwidth);
    audio_list_free(&list);
    return program_finish();
}
