/* A model and then its statistics, as hmm-update reads them. */
#include "harness.h"

#include "model/file.h"
#include "train/shard.h"

void fuzz(StringView bytes)
{
    Input *input = input_open_file(make_input_file(bytes));
    Model *model = model_load((StringList){}, input, false);
    if (!model)
        return;
    ShardSum sum = shards_read(input, model);
    shard_sum_free(&sum);
}
