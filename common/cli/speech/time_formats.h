/* Writes timelines as NIST CTM or as Praat TextGrid files. */
#ifndef CLI_SPEECH_TIME_FORMATS_H
#define CLI_SPEECH_TIME_FORMATS_H

#include "cli/options.h"
#include "speech/decode/timeline.h"

typedef enum { TIME_FORMAT_TSV, TIME_FORMAT_CTM, TIME_FORMAT_TEXTGRID } TimeFormat;

/* Parses --format.  A usage error unless --output-directory is given exactly for TextGrid. */
TimeFormat get_time_format(const Options *options);

/* Writes the phones or words of all utterances to the output, sorted by recording and time, without silence.
 */
void write_ctm(const Corpus *corpus, const Timeline *timelines, bool by_phone, bool has_confidences);

/* Writes one file per recording, creating `directory` if necessary. */
void write_textgrids(const Corpus *corpus, const Timeline *timelines, const char *directory);

#endif
