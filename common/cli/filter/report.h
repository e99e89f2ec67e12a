/* The entry points of the filter programs.  Each reads a table from `input` and writes the program's output.
 */
#ifndef CLI_FILTER_REPORT_H
#define CLI_FILTER_REPORT_H

#include "cli/options.h"
#include "infer/transition_graph.h"

/* These write a summary table with rows for each sequence.  Several models are named after options->model. */
void report_scores(Model *const *models, size_t count, Semiring semiring, Input *input,
                   const Options *options);
void report_ranked_paths(const Model *model, Input *input, const Options *options); /* or appends columns */
void report_forecasts(const Model *model, Input *input, const Options *options);

/* These append columns to each input row. */
void report_filtered(const Model *model, Input *input, const Options *options);
void report_smoothed(const Model *model, Input *input, const Options *options);
void report_classes(const Model *model, Input *input, const Options *options);
void report_codes(const Model *model, Input *input, const Options *options);
void report_path(const Model *model, Input *input, const Options *options); /* or writes segments */

/* As report_filtered(), under --checkpoint or --interleaved.  Calls program_finish(), and returns the status.
 */
int report_resumed(const Model *model, Input *input, const Options *options);

void report_sample(const Model *model, const Options *options); /* reads no table */

#endif
