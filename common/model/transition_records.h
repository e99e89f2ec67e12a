/* Reads and writes the records of a model's start distribution and transitions; see hmm-model(5). */
#ifndef MODEL_TRANSITION_RECORDS_H
#define MODEL_TRANSITION_RECORDS_H

#include "model/model.h"

typedef struct TransitionParser TransitionParser;

/* Returns the state that a field names.  For a new name, it must call transition_parser_add_state(). */
typedef State StateLookup(void *context, const Record *record, size_t field);

TransitionParser *transition_parser_new(Model *model, StateLookup *look_up_state, void *context);
void transition_parser_add_state(TransitionParser *parser, SourceLocation location);
/* Returns false if the record is not about the start distribution or the transitions. */
bool transition_parser_add(TransitionParser *parser, const Record *record, StringView line);
/* Validates the records, stores them in the model, and frees the parser.  `end` locates the last record. */
void transition_parser_finish(TransitionParser *parser, SourceLocation end);

void transitions_format(const Model *model, Buffer *out);

#endif
