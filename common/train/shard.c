/* Writing and reading of statistics files.  A shard is one array of numbers: the statistics, the center of
 * each Gaussian's sums, the resolution of each number column, and the weight of the observed rows. */
#include "train/shard.h"

#include "base/output.h"
#include "emission/gaussian.h"
#include "model/file.h"
#include "model/transitions.h"
#include "table/row_blocks.h"
#include "text/hash.h"
#include "train/em.h"
#include "train/init/initial_model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { SHARD_FORMAT = 1, NUMBERS_PER_LINE = 32, RESOLUTION_SIZE = 3 };

typedef struct {
    char digits[17];
} Hash;

static Hash format_hash(uint64_t value)
{
    Hash hash;
    snprintf(hash.digits, sizeof hash.digits, "%016" PRIx64, value);
    return hash;
}

static Hash hash_bytes(const void *bytes, size_t size)
{
    return format_hash(update_hash(FNV_OFFSET_BASIS, (StringView){bytes, size}));
}

static Hash hash_model(const Model *model)
{
    Model *copy = model_copy(model);
    model_clear_info(copy);
    uint64_t value = FNV_OFFSET_BASIS;
    model_format(copy, hash_text_part, &value);
    model_free(copy);
    return format_hash(value);
}

typedef struct {
    double *values, *centers, *resolutions, *observed_weight;
    size_t size;
} Shard;

static Shard shard_new(const Model *model, const Statistics *statistics)
{
    const Emission *gaussian = model_get_gaussian(model);
    size_t centers = 0;
    for (size_t pdf_id = 0; gaussian && pdf_id < model->pdf_count; pdf_id++)
        centers += gaussian_count_components(gaussian, pdf_id) * gaussian->width;
    const size_t size = statistics->size + centers + RESOLUTION_SIZE * model->number_width + 1;
    double *values = allocate(size, sizeof *values);
    return (Shard){values, values + statistics->size, values + statistics->size + centers, values + size - 1,
                   size};
}

static void pack_shard(Shard shard, const Model *model, const Statistics *statistics,
                       const ColumnResolution *resolutions)
{
    memcpy(shard.values, statistics->values, statistics->size * sizeof(double));
    const Emission *gaussian = model_get_gaussian(model);
    for (size_t pdf_id = 0; gaussian && pdf_id < model->pdf_count; pdf_id++)
        for (size_t index = 0; index < gaussian_count_components(gaussian, pdf_id);
             index++, shard.centers += gaussian->width)
            memcpy(shard.centers, gaussian_get_center(gaussian, pdf_id, index),
                   gaussian->width * sizeof(double));
    for (const ColumnResolution *resolution = resolutions; resolution < resolutions + model->number_width;
         resolution++, shard.resolutions += RESOLUTION_SIZE)
        if (!isnan(resolution->example))
            memcpy(shard.resolutions, (double[]){1, resolution->example, resolution->resolution},
                   RESOLUTION_SIZE * sizeof(double));
    for (double *value = shard.values; value < shard.values + shard.size; value++) {
        if (!isfinite(*value))
            die("the squares of the numbers overflow; rescale them");
        *value += 0.0; /* -0 becomes +0, because omitted zeros are read as +0 */
    }
}

static void write_numbers(Shard shard, Buffer *out)
{
    for (size_t first = 0; first < shard.size; first++) {
        if (shard.values[first] == 0)
            continue;
        const size_t count = MIN(shard.size - first, NUMBERS_PER_LINE);
        buffer_printf(out, "sums\t%zu", first);
        record_add_numbers(out, shard.values + first, count);
        buffer_add(out, view_of("\n"));
        first += count - 1;
    }
}

void shard_write(Model *model, const RowStore *store, const TrainingConfig *config)
{
    const Hash hash = hash_model(model);
    set_model_covariance(model, config->covariance);
    transitions_configure(model, config->transitions);
    EStepWorkspace *workspace = e_step_workspace_new(store);
    Statistics *statistics = statistics_new(model);
    if (!isfinite(run_e_step(workspace, model, statistics)))
        die_impossible(store, e_step_failed_row(workspace), model);
    reaccumulate_centered(model, e_step_from_workspace(workspace), statistics);
    const Shard shard = shard_new(model, statistics);
    *shard.observed_weight = count_observed_rows(store, false).weight;
    pack_shard(shard, model, statistics, config->resolutions);

    Buffer out = {};
    buffer_printf(&out, "statistics\t%d\nfor\t%s\t%s\t%s\n", SHARD_FORMAT, hash.digits,
                  model_has_transitions(model) ? "chained" : "independent",
                  covariance_get_name(config->covariance));
    write_numbers(shard, &out);
    buffer_printf(&out, "end\t%s\n", hash_bytes(shard.values, shard.size * sizeof(double)).digits);
    output_drain(&out);
    free(out.bytes);
    free(shard.values);
    statistics_free(statistics);
    e_step_workspace_free(workspace);
}

typedef struct {
    Input *input;
    Model *model;
    Hash hash;
    Covariance covariance; /* that of the first shard */
    Scratch fields;
    Shard shard;
    ShardSum sum;
} ShardReader;

/* Returns a record with no fields at the end of the input. */
static Record read_record(ShardReader *reader)
{
    for (StringView line; input_read_line(reader->input, &line);) {
        const Record record = record_split(line, input_location(reader->input), &reader->fields);

        if (record.count)
            return record;
    }
    return (Record){.location = input_location(reader->input)};
}

static bool is_record(const Record *record, const char *word)
{
    return record->count && view_is(record->fields[0], word);
}

static void require_record(const Record *record, const char *word, size_t fields, const char *usage)
{
    if (!is_record(record, word))
        die_at(record->location, "the statistics are truncated, with no '%s' record; run their shard again",
               word);
    record_require_fields(record, fields, usage);
}

static void read_header(ShardReader *reader, Record record)
{
    if (!is_record(&record, "statistics"))
        die_at(record.location, "these are not statistics; make them with hmm-bw --stats");
    record_require_fields(&record, 1, "VERSION");
    if (record_parse_index(&record, 1, 0, INT32_MAX) != SHARD_FORMAT)
        die_at(record.location, "these statistics are not of format %d; use one version everywhere",
               SHARD_FORMAT);
    record = read_record(reader);
    require_record(&record, "for", 3, "HASH chained|independent COVARIANCE");
    if (!view_is(record.fields[1], reader->hash.digits))
        die_at(record.location,
               "these statistics are of another model; give every shard the model that is updated");
    if (!view_is(record.fields[2], model_has_transitions(reader->model) ? "chained" : "independent"))
        die_at(record.location,
               "these statistics omit the model's transitions; make them with hmm-bw --stats");
    const Covariance covariance = find_covariance(record.fields[3]);
    if (covariance == COVARIANCE_UNSET || (reader->sum.statistics && covariance != reader->covariance))
        die_at(record.location, "these statistics are for another covariance; give every shard the same -c");
    reader->covariance = covariance;
}

static void read_numbers(ShardReader *reader)
{
    const Shard shard = reader->shard;
    memset(shard.values, 0, shard.size * sizeof(double));
    Record record = read_record(reader);
    for (; is_record(&record, "sums") && record.count > 2; record = read_record(reader)) {
        const size_t count = record.count - 2, first = record_parse_index(&record, 1, 0, shard.size);
        if (count > shard.size - first)
            die_at(record.location, "there are more statistics than the model has; run their shard again");
        for (size_t i = 0; i < count; i++)
            shard.values[first + i] = record_parse_number(&record, 2 + i);
    }
    require_record(&record, "end", 1, "CHECKSUM");
    if (!view_is(record.fields[1], hash_bytes(shard.values, shard.size * sizeof(double)).digits))
        die_at(record.location, "the statistics do not match their checksum; run their shard again");
}

/* Converts sums centered on `from` into sums centered on `to`. */
static void shift_sums(const Emission *gaussian, ComponentSums sums, const double *from, const double *to)
{
    const size_t width = gaussian->width;
    for (size_t i = 0; i < width; i++) {
        const double weight = *sums.count - sums.missing[i], shift = from[i] - to[i];
        for (size_t j = gaussian->has_matrices ? 0 : i; j < (gaussian->has_matrices ? width : i + 1); j++)
            sums.second[gaussian->has_matrices ? i * width + j : i] +=
                (sums.first[i] + weight * shift) * (from[j] - to[j]) + shift * sums.first[j];
    }
    for (size_t i = 0; i < width; i++)
        sums.first[i] += (*sums.count - sums.missing[i]) * (from[i] - to[i]);
}

/* Centers two sets of sums on their joint mean, which minimizes cancellation (Chan, Golub and LeVeque). */
static void align_sums(const Emission *gaussian, ComponentSums total, double *center, ComponentSums part,
                       const double *part_center)
{
    double *mean = allocate(gaussian->width, sizeof *mean);
    for (size_t i = 0; i < gaussian->width; i++) {
        const double weight = *total.count - total.missing[i], part_weight = *part.count - part.missing[i];
        const double first = total.first[i] + part.first[i] + weight * (center[i] - part_center[i]);
        const bool is_observed = weight + part_weight > 1e-12 * (*total.count + *part.count);
        mean[i] = part_center[i] + (is_observed ? first / (weight + part_weight) : 0);
    }
    shift_sums(gaussian, total, center, mean);
    shift_sums(gaussian, part, part_center, mean);
    memcpy(center, mean, gaussian->width * sizeof *mean);
    free(mean);
}

static void add_shard(const ShardReader *reader)
{
    const Model *model = reader->model;
    const Emission *gaussian = model_get_gaussian(model);
    Statistics *total = reader->sum.statistics;
    Shard shard = reader->shard;
    for (size_t pdf_id = 0; gaussian && pdf_id < model->pdf_count; pdf_id++) {
        const size_t block =
            total->offsets[(size_t)(gaussian - model->emissions) * model->pdf_count + pdf_id];
        for (size_t index = 0; index < gaussian_count_components(gaussian, pdf_id);
             index++, shard.centers += gaussian->width)
            align_sums(gaussian, gaussian_get_sums(gaussian, total->values + block, index),
                       gaussian_get_center(gaussian, pdf_id, index),
                       gaussian_get_sums(gaussian, shard.values + block, index), shard.centers);
    }
    statistics_merge(total, &(Statistics){.values = shard.values});
    for (size_t column = 0; column < model->number_width; column++, shard.resolutions += RESOLUTION_SIZE)
        if (shard.resolutions[0] != 0)
            reader->sum.resolutions[column] = merge_resolutions(
                reader->sum.resolutions[column],
                (ColumnResolution){.example = shard.resolutions[1], .resolution = shard.resolutions[2]});
}

ShardSum shards_read(Input *input, Model *model)
{
    ShardReader reader = {.input = input, .model = model, .hash = hash_model(model)};
    reader.sum.resolutions = allocate(model->number_width, sizeof(ColumnResolution));
    for (size_t column = 0; column < model->number_width; column++)
        reader.sum.resolutions[column].example = NAN;
    SymbolTable *hashes = symbol_table_new();
    for (Record record; (record = read_record(&reader)).count;) {
        read_header(&reader, record);
        if (!reader.sum.statistics) {
            set_model_covariance(model, reader.covariance);
            reader.sum.statistics = statistics_new(model);
            reader.shard = shard_new(model, reader.sum.statistics);
        }
        read_numbers(&reader);
        const Hash hash = hash_bytes(reader.shard.values, reader.shard.size * sizeof(double));
        const size_t known_count = symbol_table_count(hashes);
        if ((size_t)symbol_table_add(hashes, view_of(hash.digits)) < known_count)
            reader.sum.repeated_weight = MAX(reader.sum.repeated_weight, *reader.shard.observed_weight);
        add_shard(&reader);
        reader.sum.observed_weight += *reader.shard.observed_weight;
        if (input_mark_used(input))
            die_usage("-o would replace the statistics in %s with a model; name another file",
                      input_location(input).file);
    }
    if (input_unused_file(input))
        die_at((SourceLocation){input_unused_file(input), 0},
               "the file holds no statistics; run its shard again");
    if (!reader.sum.statistics)
        die("there are no statistics in the input; make them with hmm-bw --stats");
    symbol_table_free(hashes);
    free(reader.shard.values);
    free(reader.fields.bytes);
    return reader.sum;
}

void shard_sum_free(ShardSum *sum)
{
    statistics_free(sum->statistics);
    free(sum->resolutions);
}
