/* The output formats of hmm-show.  Each function appends a complete document to `out`. */
#ifndef SHOW_SHOW_H
#define SHOW_SHOW_H

#include "speech/model/speech_model.h"

typedef struct {
    const char *columns; /* comma-separated names of the model columns to plot; null for the first ones */
    const TableOptions *table;
    bool plots_residuals; /* in place of the other panels; requires a table */
} FigureOptions;

void show_text(const Model *model, Buffer *out);
/* The part of show_text() for transition covariates, continuous time and durations. */
void append_transition_details(const Model *model, Buffer *out);
void show_dot(const Model *model, Buffer *out);

/* Plots the model with the table in `input`, or the model alone if `input` is null. */
void show_svg(const Model *model, Input *input, FigureOptions options, Buffer *out);

void show_speech_text(const SpeechModel *speech, Buffer *out);
void show_speech_dot(const SpeechModel *speech, Buffer *out); /* the decision trees */
void show_speech_svg(const SpeechModel *speech, Buffer *out); /* the number of tied states per phone */

#endif
