/* The ARPAbet phone set of CMUdict, and its articulatory classes. */
#ifndef SPEECH_MODEL_ARPABET_H
#define SPEECH_MODEL_ARPABET_H

#include "speech/model/decision_tree.h"

/* Whether every name is an ARPAbet phone, ignoring case and stress digits. */
bool arpabet_contains_all(const SymbolTable *phones);
StringView arpabet_strip_stress(StringView phone);

/* Looks up `name`, then its unstressed form if it is an ARPAbet phone.  Returns NO_SYMBOL if absent. */
Symbol find_phone(const SymbolTable *phones, StringView name);

/* Adds the articulatory classes, restricted to `phones`. */
void arpabet_add_classes(const SymbolTable *phones, PhoneClasses *classes);

#endif
