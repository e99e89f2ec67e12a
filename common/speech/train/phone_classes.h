/* The phone classes that decision tree questions test. */
#ifndef SPEECH_TRAIN_PHONE_CLASSES_H
#define SPEECH_TRAIN_PHONE_CLASSES_H

#include "speech/train/triphone_statistics.h"

/* Reads a question file; see hmm-speech(5). */
void phone_classes_read(const char *path, const SymbolTable *phones, PhoneClasses *classes);

/* Adds articulatory classes for ARPAbet, or else classes clustered from the data, and a singleton class per
 * phone. */
void phone_classes_add_defaults(const SymbolTable *phones, const TriphoneStatistics *statistics,
                                PhoneClasses *classes);

#endif
