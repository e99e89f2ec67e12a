/* The reference's models and tables as text. */
#include "generator.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_file(const char *path, const char *mode)
{
    FILE *const file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(1);
    }
    return file;
}

const char *get_covariance_name(RefCovariance covariance)
{
    static const char *const words[] = {"diag", "full", "tied", "spherical"};
    return words[covariance];
}

static void save_gaussian(FILE *out, const RefColumns *columns, int i, int m, const RefGaussian *gaussian)
{
    const bool matrix = columns->covariance == REF_FULL || columns->covariance == REF_TIED;
    fprintf(out, "weight\tq%d\t%d\t%.17g\nmean\tq%d\t%d", i, m + 1, gaussian->weight, i, m + 1);
    for (int d = 0; d < columns->width; d++)
        fprintf(out, "\t%.17g", gaussian->mean[d]);
    fprintf(out, "\n%s\tq%d\t%d", matrix ? "cov" : "var", i, m + 1);
    for (int d = 0; d < columns->width; d++)
        for (int e = 0; e < columns->width; e++)
            if (matrix || e == d)
                fprintf(out, "\t%.17g", gaussian->cov[d][e]);
    fputc('\n', out);
}

static void save_emission(FILE *out, const RefColumns *columns, int i, const RefEmission *emission)
{
    for (int c = 0; c < columns->categoricals; c++) {
        /* The first state lists its zeros too, so that the model contains every symbol. */
        for (int k = 0; k < columns->symbols; k++)
            if (i == 0 || emission->emit[c][k] > 0)
                fprintf(out, "emit\tq%d\tc%d\tk%d\t%.17g\n", i, c, k, emission->emit[c][k]);
        if (emission->emit[c][REF_OTHER] > 0)
            fprintf(out, "other\tq%d\tc%d\t%.17g\n", i, c, emission->emit[c][REF_OTHER]);
    }
    for (int c = 0; c < columns->poissons; c++)
        fprintf(out, "rate\tq%d\tn%d\t%.17g\n", i, c, emission->rate[c]);
    for (int m = 0; m < emission->components; m++)
        save_gaussian(out, columns, i, m, &emission->gaussian[m]);
}

/* The families are interleaved here, and not in the table, so that columns must be matched by name. */
static void save_columns(FILE *out, const RefColumns *columns)
{
    for (int c = 0; c < REF_WIDTH; c++) {
        if (c < columns->categoricals)
            fprintf(out, "column\tc%d\tcategorical\n", c);
        if (c < columns->width)
            fprintf(out, "column\tx%d\tgaussian\n", c);
        if (c < columns->poissons)
            fprintf(out, "column\tn%d\tpoisson\n", c);
    }
    if (columns->width > 0)
        fprintf(out, "covariance\t%s\n", get_covariance_name(columns->covariance));
}

void save_model(const RefModel *model, const char *path)
{
    FILE *const out = open_file(path, "w");
    fputs("model\t1\n", out);
    save_columns(out, &model->columns);
    for (int i = 0; i < model->states; i++)
        fprintf(out, "start\tq%d\t%.17g\n", i, model->state[i].start);
    for (int i = 0; i < model->states; i++) {
        const RefState *const state = &model->state[i];
        for (int j = 0; j < model->states; j++)
            if (state->trans[j] > 0)
                fprintf(out, "trans\tq%d\tq%d\t%.17g\n", i, j, state->trans[j]);
        if (state->stop > 0)
            fprintf(out, "stop\tq%d\t%.17g\n", i, state->stop);
        if (state->label != i)
            fprintf(out, "label\tq%d\tq%d\n", i, state->label);
        if (state->tie != i)
            fprintf(out, "tie\tq%d\tq%d\n", i, state->tie);
        else
            save_emission(out, &model->columns, i, &state->emission);
    }
    fputs("end\n", out);
    fclose(out);
}

static void save_names(FILE *out, char letter, int count)
{
    for (int c = 0; c < count; c++)
        fprintf(out, "\t%c%d", letter, c);
}

static void save_row(FILE *out, const RefColumns *columns, const RefRow *row)
{
    for (int d = 0; d < columns->width; d++)
        fprintf(out, isnan(row->number[d]) ? "\tNA" : "\t%.17g", row->number[d]);
    for (int c = 0; c < columns->poissons; c++)
        fprintf(out, row->count[c] == REF_MISSING ? "\tNaN" : "\t%d", row->count[c]);
    for (int c = 0; c < columns->categoricals; c++)
        fprintf(out, row->symbol[c] == REF_MISSING ? "\t" : "\tk%d", row->symbol[c]);
    fprintf(out, "\t%g\n", row->weight);
}

void save_table(const RefColumns *columns, const RefTable *table, const char *path)
{
    FILE *const out = open_file(path, "w");
    fputs("seq", out);
    save_names(out, 'x', columns->width);
    save_names(out, 'n', columns->poissons);
    save_names(out, 'c', columns->categoricals);
    fputs("\tw\n", out);
    for (size_t s = 0; s < table->sequences; s++)
        for (size_t t = table->first[s]; t < table->first[s + 1]; t++) {
            fprintf(out, "%zu", s);
            save_row(out, columns, &table->row[t]);
        }
    fclose(out);
}

/* The next field of the line that strtok() holds. */
static const char *read_field(void)
{
    const char *const text = strtok(nullptr, "\t\n");
    if (!text)
        abort();
    return text;
}

static double read_number(void)
{
    return strtod(read_field(), nullptr);
}

/* The number in the next field, a name such as q3. */
static int read_index(int limit)
{
    const long index = strtol(read_field() + 1, nullptr, 10);
    if (index < 0 || index >= limit)
        abort();
    return (int)index;
}

static void load_gaussian(const char *keyword, int width, RefEmission *emission)
{
    const int m = (int)read_number();
    if (m < 1 || m > REF_COMPONENTS)
        abort();
    for (; emission->components < m; emission->components++)
        emission->gaussian[emission->components].weight = 1;
    RefGaussian *const gaussian = &emission->gaussian[m - 1];
    if (strcmp(keyword, "weight") == 0)
        gaussian->weight = read_number();
    for (int d = 0; d < width; d++) {
        if (strcmp(keyword, "mean") == 0)
            gaussian->mean[d] = read_number();
        if (strcmp(keyword, "var") == 0)
            gaussian->cov[d][d] = read_number();
        for (int e = 0; e < width && strcmp(keyword, "cov") == 0; e++)
            gaussian->cov[d][e] = read_number();
    }
}

static void load_state_record(const char *keyword, RefModel *model)
{
    RefState *const state = &model->state[read_index(model->states)];
    double *target = nullptr;
    if (strcmp(keyword, "start") == 0)
        target = &state->start;
    else if (strcmp(keyword, "stop") == 0)
        target = &state->stop;
    else if (strcmp(keyword, "trans") == 0)
        target = &state->trans[read_index(model->states)];
    else if (strcmp(keyword, "rate") == 0)
        target = &state->emission.rate[read_index(REF_DISCRETE)];
    else if (strcmp(keyword, "other") == 0)
        target = &state->emission.emit[read_index(REF_DISCRETE)][REF_OTHER];
    else if (strcmp(keyword, "emit") == 0) {
        target = state->emission.emit[read_index(REF_DISCRETE)];
        target += read_index(REF_OTHER + 1);
    } else if (strcmp(keyword, "tie") == 0)
        state->tie = read_index(model->states);
    else if (strcmp(keyword, "label") == 0)
        state->label = read_index(model->states);
    else
        load_gaussian(keyword, model->columns.width, &state->emission);
    if (target)
        *target += read_number();
    model->has_transitions |= strcmp(keyword, "trans") == 0;
    model->stops |= strcmp(keyword, "stop") == 0;
}

RefModel *load_model(const RefModel *like, const char *path)
{
    FILE *const in = open_file(path, "r");
    RefModel *const model = ref_model_new(like->states);
    model->columns = like->columns;
    char *line = nullptr;
    for (size_t size = 0; getline(&line, &size, in) > 0;) {
        const char *const keyword = strtok(line, "\t\n");
        if (keyword && !strstr("model column sequence info end", keyword) &&
            strcmp(keyword, "covariance") != 0)
            load_state_record(keyword, model);
    }
    free(line);
    fclose(in);
    return model;
}

double load_info(const char *path, const char *key)
{
    FILE *const in = open_file(path, "r");
    double value = NAN;
    char keyword[32];
    for (bool follows_key = false; fscanf(in, "%31s", keyword) == 1; follows_key = strcmp(keyword, key) == 0)
        if (follows_key)
            value = strtod(keyword, nullptr);
    fclose(in);
    return value;
}
