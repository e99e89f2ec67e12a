/* Serialises, locks and replaces checkpoints. */
#include "cli/filter/checkpoint_file.h"

#include "base/output.h"
#include "model/duration_expansion.h"
#include "model/file.h"
#include "text/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIGNATURE "hmm-checkpoint "
#define FIRST_LINE SIGNATURE "1\n"

CheckpointIdentity make_checkpoint_identity(const char *program, const Model *model)
{
    CheckpointIdentity identity = {update_hash(FNV_OFFSET_BASIS, view_of(program)), FNV_OFFSET_BASIS,
                                   FNV_OFFSET_BASIS};
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++) {
        identity.columns_hash = update_hash(identity.columns_hash, view_of(column->name));
        identity.columns_hash = update_hash(
            identity.columns_hash, view_of(column->type == CELL_SYMBOL ? "\tsymbol\n" : "\tnumber\n"));
    }
    model_format(model->expansion ? model->expansion->source : model, hash_text_part, &identity.model_hash);
    /* Saved rows hold symbols by index, and the text of a model does not determine the indexes. */
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++)
        for (size_t i = 0; column->type == CELL_SYMBOL && i < symbol_table_count(column->symbols); i++)
            identity.model_hash = update_hash(update_hash(identity.model_hash, view_of("\t")),
                                              symbol_table_name(column->symbols, (Symbol)i));
    return identity;
}

Symbol sequence_states_add(SequenceStates *sequences, StringView name)
{
    const size_t count = symbol_table_count(sequences->names);
    sequences->states = reserve(sequences->states, &sequences->capacity, count + 1, sizeof(SequenceState));
    sequences->states[count] = (SequenceState){};
    return symbol_table_add(sequences->names, name);
}

void sequence_states_free(SequenceStates *sequences)
{
    for (size_t i = 0; i < symbol_table_count(sequences->names); i++) {
        free(sequences->states[i].filter.bytes);
        free(sequences->states[i].history.bytes);
    }
    free(sequences->states);
    symbol_table_free(sequences->names);
}

static void append_word(Buffer *out, uint64_t word)
{
    buffer_add(out, (StringView){(const char *)&word, sizeof word});
}

static void append_field(Buffer *out, StringView bytes)
{
    append_word(out, bytes.length);
    buffer_add(out, bytes);
}

void checkpoint_format(const SequenceStates *sequences, CheckpointIdentity identity, Buffer *out)
{
    buffer_add(out, view_of(FIRST_LINE));
    append_word(out, identity.program_hash);
    append_word(out, identity.columns_hash);
    append_word(out, identity.model_hash);
    append_word(out, (uint64_t)sequences->latest);
    for (size_t i = 0; i < symbol_table_count(sequences->names); i++) {
        append_field(out, symbol_table_name(sequences->names, (Symbol)i));
        append_field(out, buffer_view(&sequences->states[i].filter));
        append_field(out, buffer_view(&sequences->states[i].history));
    }
    append_word(out, update_hash(FNV_OFFSET_BASIS, buffer_view(out)));
}

void die_damaged_checkpoint(const char *path)
{
    die_at((SourceLocation){path, 0},
           "the checkpoint is damaged; restore it, or remove it to start from the model");
}

static StringView consume_bytes(StringView *rest, uint64_t length, const char *path)
{
    if (length > rest->length)
        die_damaged_checkpoint(path);
    *rest = (StringView){rest->bytes + length, rest->length - (size_t)length};
    return (StringView){rest->bytes - length, (size_t)length};
}

static uint64_t consume_word(StringView *rest, const char *path)
{
    uint64_t word;
    memcpy(&word, consume_bytes(rest, sizeof word, path).bytes, sizeof word);
    return word;
}

static void consume_doubles(StringView *rest, const char *path, Buffer *out)
{
    buffer_add(out, consume_bytes(rest, consume_word(rest, path), path));
    if (out->length % sizeof(double) != 0)
        die_damaged_checkpoint(path);
}

bool checkpoint_parse(StringView bytes, const char *path, CheckpointIdentity identity,
                      SequenceStates *sequences)
{
    const SourceLocation location = {path, 0};
    if (!view_starts_with(bytes, SIGNATURE))
        die_at(location, "this is not a checkpoint; give --checkpoint another file, or remove this one");
    if (!view_starts_with(bytes, FIRST_LINE))
        die_at(location,
               "the checkpoint's format is not version 1; use the release that wrote it, or remove it");
    StringView rest = consume_bytes(&bytes, bytes.length - sizeof(uint64_t), path);
    if (consume_word(&bytes, path) != update_hash(FNV_OFFSET_BASIS, rest))
        die_damaged_checkpoint(path);
    consume_bytes(&rest, strlen(FIRST_LINE), path);
    if (consume_word(&rest, path) != identity.program_hash)
        die_at(location, "another program wrote the checkpoint; give each program its own file");
    if (consume_word(&rest, path) != identity.columns_hash)
        die_at(location, "the checkpoint is for a model with other columns; name another file, or remove it");
    const bool is_same_model = consume_word(&rest, path) == identity.model_hash;
    const uint64_t latest = consume_word(&rest, path);
    for (Symbol index = 0; rest.length > 0; index++) {
        const StringView name = consume_bytes(&rest, consume_word(&rest, path), path);
        if (sequence_states_add(sequences, name) != index)
            die_damaged_checkpoint(path);
        consume_doubles(&rest, path, &sequences->states[index].filter);
        consume_doubles(&rest, path, &sequences->states[index].history);
    }
    if (latest >= symbol_table_count(sequences->names))
        die_damaged_checkpoint(path);
    sequences->latest = (Symbol)latest;
    return is_same_model;
}

[[noreturn]] static void die_system_error(const char *path, const char *action, int error)
{
    die_at((SourceLocation){path, 0}, "cannot %s the checkpoint: %s", action, strerror(error));
}

[[noreturn]] static void die_concurrent_run(const char *path)
{
    die_at(
        (SourceLocation){path, 0},
        "another run is using the checkpoint, so this run's rows are not in it; repeat this run afterwards");
}

/* A run that commits between open() and the lock leaves the descriptor on a replaced file. */
CheckpointFile checkpoint_open(const char *path, Buffer *contents)
{
    enum { READ_BYTES = 1 << 20 };
    const CheckpointFile file = {path, open(path, O_RDWR | O_NONBLOCK)};
    if (file.descriptor < 0 && errno == ENOENT) {
        const char *const slash = strrchr(path, '/');
        Buffer directory = {};
        buffer_printf(&directory, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
        if (access(directory.bytes, W_OK) != 0)
            die_system_error(path, "create", errno);
        free(directory.bytes);
        return file;
    }
    struct stat opened, current;
    if (file.descriptor < 0 || fstat(file.descriptor, &opened) != 0)
        die_system_error(path, "open", errno);
    if (!S_ISREG(opened.st_mode))
        die_at((SourceLocation){path, 0}, "a checkpoint must be a regular file");
    output_protect_input(file.descriptor, "checkpoint");
    const bool is_locked =
        fcntl(file.descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET}) == 0;
    if (!is_locked && errno != EACCES && errno != EAGAIN)
        die_system_error(path, "lock", errno);
    if (!is_locked || stat(path, &current) != 0 || current.st_ino != opened.st_ino)
        die_concurrent_run(path);
    /* A file without FIRST_LINE is rejected after one read, whatever its size. */
    for (ssize_t count;
         (count = read(file.descriptor, buffer_reserve(contents, READ_BYTES), READ_BYTES)) != 0;) {
        if (count < 0)
            die_system_error(path, "read", errno);
        contents->length += (size_t)count;
        if (!view_starts_with(buffer_view(contents), FIRST_LINE))
            break;
    }
    return file;
}

/* The first commit has no file to lock.  It uses link(), which fails if another run has created the file. */
void checkpoint_commit(CheckpointFile file, StringView contents)
{
    char *const resolved = realpath(file.path, nullptr);
    const char *const target = resolved ? resolved : file.path;
    Buffer temporary = {};
    const bool exists = file.descriptor >= 0;
    buffer_printf(&temporary, exists ? "%s.incomplete" : "%s.XXXXXX", target);
    if (exists)
        unlink(temporary.bytes); /* a killed run may have left it */
    const int descriptor =
        exists ? open(temporary.bytes, O_WRONLY | O_CREAT | O_EXCL, 0600) : mkstemp(temporary.bytes);
    FILE *const stream = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
    if (!stream)
        die_system_error(file.path, "write", errno);
    struct stat old;
    const bool is_written =
        (!exists || (fstat(file.descriptor, &old) == 0 && fchmod(descriptor, old.st_mode & 0777) == 0)) &&
        fwrite(contents.bytes, 1, contents.length, stream) == contents.length && fflush(stream) == 0 &&
        fsync(descriptor) == 0 &&
        (exists ? rename(temporary.bytes, target) : link(temporary.bytes, target)) == 0;
    const int error = errno;
    fclose(stream);
    if (!exists || !is_written)
        unlink(temporary.bytes);
    if (!is_written && error == EEXIST)
        die_concurrent_run(file.path);
    if (!is_written)
        die_system_error(file.path, "write", error);
    if (exists)
        close(file.descriptor);
    free(temporary.bytes);
    free(resolved);
}
