/* The model file; see hmm-model(5). */
#ifndef MODEL_FILE_H
#define MODEL_FILE_H

#include "model/model.h"

enum { MODEL_FORMAT = 1 };

/* Reads the records from `model` to `end`, and validates and prepares the model. */
Model *model_read(Input *input);
Model *model_read_file(const char *path);

/* The model of -m, else the one at the start of the stream, else null.  A model in the stream is consumed in
 * either case.  A speech model is an error unless `allows_speech` is set. */
Model *model_load(StringList paths, Input *stream, bool allows_speech);

/* The same for a program that needs a model and takes no speech model. */
Model *model_require(StringList paths, Input *stream);
Model *model_check_purpose(Model *model, bool allows_speech); /* only the check for a speech model */

/* Passes the text of a model to `sink` in consecutive parts. */
typedef void TextSink(void *context, Buffer *part);
void model_format(const Model *model, TextSink *sink, void *context);
void model_write(const Model *model); /* to the program's output */

/* A request for the model's columns. */
TableRequest model_make_table_request(const Model *model, const TableOptions *options);

#endif
