/* A model that is accepted must be accepted again once written. */
#include "harness.h"

#include "model/file.h"
#include "speech/model/speech_model.h"

static void append_text(void *text, Buffer *part)
{
    buffer_add(text, (StringView){part->bytes, part->length});
}

void fuzz(StringView bytes)
{
    Model *model = model_read_file(make_input_file(bytes));
    if (model->speech.count)
        speech_close(speech_open(model));
    Buffer text = {};
    model_format(model, append_text, &text);
    forbid_failure();
    const Model *again = model_read_file(make_input_file((StringView){text.bytes, text.length}));
    assert(again->states == model->states);
    model_free(model);
}
