/* The entry points of the phone-* programs. */
#ifndef CLI_SPEECH_COMMANDS_H
#define CLI_SPEECH_COMMANDS_H

#include "cli/options.h"

/* The options that every program reading a feature table takes, for Program.options. */
#define FEATURE_OPTIONS " model lexicon beam delimiter "

void run_phone_train(const Options *options);
void run_phone_tie(const Options *options);
void run_phone_align(const Options *options);
void run_phone_decode(const Options *options);

#endif
