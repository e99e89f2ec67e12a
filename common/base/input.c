/* Buffered input from a list of files or stdin. */
#include "base/input.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/platform.h"
#include "base/thread_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MIN_READ_BYTES = 64 << 10,
    READ_TASK_BYTES = 256 << 10, /* the size of one task of a parallel read */
    PIPE_BYTES = 1 << 20,
    BURST_BYTES = 32 << 10, /* after a burst of this size, wait BURST_TIMEOUT_MS for more */
    BURST_TIMEOUT_MS = 1,
};

typedef struct {
    int descriptor;
    SourceLocation location;
    Buffer buffer; /* STRING_PADDING zeros, bytes already read, then from `start` the unread ones */
    size_t start;
    off_t size; /* of a regular file when it was opened */
    bool is_regular, is_pipe_enlarged, is_mid_line, has_ended, lacks_final_newline;
    size_t reference_count;
} Source;

struct Input {
    Source *source;
    StringList remaining_files; /* files not yet opened */
    bool has_several_files, is_used;
    const char *first_unused_file;
};

static Source *shared_stdin;

static void reset_buffer(Source *source)
{
    free(source->buffer.bytes);
    source->buffer = (Buffer){};
    memset(buffer_reserve(&source->buffer, 2 * STRING_PADDING), 0, STRING_PADDING);
    source->start = source->buffer.length = STRING_PADDING;
}

static Source *source_open(const char *path)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    if (is_stdin && shared_stdin) {
        shared_stdin->reference_count++;
        return shared_stdin;
    }
    const SourceLocation location = {is_stdin ? "stdin" : path, 0};
    const int descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        die_at(location, "%s", strerror(errno));

    Source *source = allocate(1, sizeof *source);
    *source = (Source){.descriptor = descriptor, .location = location, .reference_count = 1};
    source->is_regular = S_ISREG(status.st_mode);
    source->size = source->is_regular ? status.st_size : 0;
    reset_buffer(source);
    if (is_stdin)
        shared_stdin = source;
    return source;
}

static size_t get_unread_size(const Source *source)
{
    return source->buffer.length - source->start;
}

/* Unread bytes of stdin are kept for the next Input on stdin. */
static void source_close(Source *source)
{
    if (--source->reference_count > 0 ||
        (source == shared_stdin && !(source->has_ended && get_unread_size(source) == 0)))
        return;
    if (source == shared_stdin)
        shared_stdin = nullptr;
    else
        close(source->descriptor);
    free(source->buffer.bytes);
    free(source);
}

Input *input_open_file(const char *path)
{
    Input *input = allocate(1, sizeof *input);
    input->source = source_open(path);
    return input;
}

Input *input_open(StringList files)
{
    Input *input = input_open_file(files.count ? files.items[0] : "-");
    input->has_several_files = files.count > 1;
    if (files.count)
        input->remaining_files = (StringList){files.items + 1, files.count - 1};
    return input;
}

void input_close(Input *input)
{
    if (!input)
        return;
    source_close(input->source);
    free(input);
}

bool input_mark_used(Input *input)
{
    input->is_used = true;
    return output_register_input(input->source->descriptor);
}

Input *input_open_protected(const char *path, const char *description)
{
    Input *input = input_open_file(path);
    output_protect_input(input->source->descriptor, description);
    return input;
}

const char *input_unused_file(const Input *input)
{
    return input->first_unused_file;
}

bool input_next_file(Input *input)
{
    if (input->has_several_files && !input->is_used && !input->first_unused_file)
        input->first_unused_file = input->source->location.file;
    if (input->remaining_files.count == 0) {
        if (input->source->has_ended && get_unread_size(input->source) == 0)
            reset_buffer(input->source); /* frees memory for the computation that follows */
        return false;
    }
    const char *path = *input->remaining_files.items++;
    input->remaining_files.count--;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        output_flush(); /* opening a FIFO blocks */
    source_close(input->source);
    input->source = source_open(path);
    input->is_used = false;
    return true;
}

static char *reserve_input(Source *source, size_t size)
{
    if (source->start > STRING_PADDING) {
        const size_t unread = get_unread_size(source);
        memmove(source->buffer.bytes + STRING_PADDING, source->buffer.bytes + source->start, unread);
        source->start = STRING_PADDING;
        source->buffer.length = STRING_PADDING + unread;
    }
    return buffer_reserve(&source->buffer, size + STRING_PADDING);
}

static void commit_input(Source *source, size_t size)
{
    source->buffer.length += size;
    source->is_mid_line = source->buffer.bytes[source->buffer.length - 1] != '\n';
}

static bool is_ready(const Source *source, int timeout_ms)
{
    struct pollfd poll_request = {.fd = source->descriptor, .events = POLLIN};
    return source->is_regular || poll(&poll_request, 1, timeout_ms) > 0;
}

static void read_once(Source *source, size_t size)
{
    /* A slightly shorter read is cheaper than growing the buffer. */
    const size_t occupied = 3 * STRING_PADDING + get_unread_size(source),
                 available = source->buffer.capacity - occupied;
    size = available >= size / 2 ? MIN(size, available) : size;
    char *destination = reserve_input(source, size);
    ssize_t byte_count;
    while ((byte_count = read(source->descriptor, destination, size)) < 0) {
        if (errno == EAGAIN)
            is_ready(source, -1);
        else if (errno != EINTR)
            die_at((SourceLocation){source->location.file, 0}, "%s", strerror(errno));
    }
    source->has_ended = byte_count == 0;
    source->lacks_final_newline = source->has_ended && source->is_mid_line;
    if (source->lacks_final_newline)
        destination[byte_count++] = '\n';
    if (byte_count > 0)
        commit_input(source, (size_t)byte_count);
}

typedef struct {
    int descriptor;
    off_t offset;
    char *destination;
    size_t size, task_count;
    atomic_bool is_incomplete;
} ParallelRead;

static void read_file_range(void *context, size_t task, size_t)
{
    ParallelRead *request = context;
    const size_t from = request->size * task / request->task_count,
                 size = request->size * (task + 1) / request->task_count - from;
    if (pread(request->descriptor, request->destination + from, size, request->offset + (off_t)from) !=
        (ssize_t)size)
        request->is_incomplete = true;
}

/* Returns false, and reads nothing, if `size` is too small for threads or the file has been truncated. */
static bool read_in_parallel(Source *source, size_t size)
{
    if (size < 2 * READ_TASK_BYTES || source->size < 2 * READ_TASK_BYTES || pool_worker_count() == 1)
        return false;
    const off_t offset = lseek(source->descriptor, 0, SEEK_CUR);
    if (offset < 0 || source->size - offset < (off_t)size)
        return false;
    ParallelRead request = {source->descriptor,     offset, reserve_input(source, size), size,
                            size / READ_TASK_BYTES, false};
    pool_run(request.task_count, read_file_range, nullptr, &request);
    if (request.is_incomplete || lseek(source->descriptor, (off_t)size, SEEK_CUR) < 0)
        return false;
    commit_input(source, size);
    return true;
}

void input_read_available(Input *input, size_t size)
{
    Source *source = input->source;
    while (!source->has_ended && get_unread_size(source) < size) {
        const bool is_burst = get_unread_size(source) >= BURST_BYTES;
        /* A larger pipe lets the writer continue while this process computes. */
        if (is_burst && !source->is_regular && !source->is_pipe_enlarged)
            platform_set_pipe_size(source->descriptor, PIPE_BYTES);
        source->is_pipe_enlarged |= is_burst;
        if (!is_ready(source, is_burst ? BURST_TIMEOUT_MS : 0))
            return;
        const size_t read_size = MAX(size - get_unread_size(source), (size_t)MIN_READ_BYTES);
        if (!read_in_parallel(source, read_size))
            read_once(source, read_size);
    }
}

bool input_await(Input *input)
{
    Source *source = input->source;
    if (source->has_ended)
        return false;
    if (!is_ready(source, 0))
        output_flush();
    const size_t before = get_unread_size(source);
    read_once(source, MIN_READ_BYTES);
    return get_unread_size(source) > before;
}

StringView input_unread(const Input *input)
{
    return (StringView){input->source->buffer.bytes + input->source->start, get_unread_size(input->source)};
}

bool input_has_ended(const Input *input)
{
    return input->source->has_ended;
}

bool input_lacks_final_newline(const Input *input)
{
    return input->source->lacks_final_newline;
}

void input_skip(Input *input, size_t bytes, uint64_t lines)
{
    input->source->start += bytes;
    input->source->location.line += lines;
}

SourceLocation input_location(const Input *input)
{
    return input->source->location;
}

static SourceLocation locate_offset(const Input *input, size_t offset)
{
    SourceLocation location = input_location(input);
    const char *bytes = input_unread(input).bytes;
    location.line++;
    for (size_t i = 0; i < offset; i++)
        location.line += bytes[i] == '\n';
    return location;
}

static bool has_bare_carriage_return(StringView line)
{
    if (!memchr(line.bytes, '\r', line.length))
        return false;
    bool is_quoted = false;
    for (size_t i = 0; i < line.length; i++) {
        is_quoted ^= line.bytes[i] == '"';
        if (line.bytes[i] == '\r' && !is_quoted && i > 0 && line.bytes[i - 1] != '\r')
            return true;
    }
    return false;
}

static const char *diagnose_binary_data(StringView line)
{
    static const char utf16[] = "this is UTF-16; convert it with iconv -f UTF-16 -t UTF-8";
    static const struct {
        const char *magic, *advice;
    } formats[] = {
        {"\xff\xfe", utf16},
        {"\xfe\xff", utf16},
        {"\x1f\x8b", "this is compressed with gzip; pipe it through zcat"},
        {"\x28\xb5\x2f\xfd", "this is compressed with zstd; pipe it through zstdcat"},
        {"\3757zXZ", "this is compressed with xz; pipe it through xzcat"},
        {"BZh91AY&SY", "this is compressed with bzip2; pipe it through bzcat"},
        {"PK\3\4", "this is a workbook or a zip archive; save the table as CSV or tab-separated text"},
    };
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (line.length && line.bytes[0] == formats[i].magic[0] && view_starts_with(line, formats[i].magic))
            return formats[i].advice;
    if (memchr(line.bytes, '\0', line.length))
        return "this is not text: it has NUL bytes; if it is UTF-16, convert it with iconv";
    if (has_bare_carriage_return(line))
        return "lines end in a carriage return alone; convert them with tr '\\r' '\\n'";
    return nullptr;
}

size_t input_await_line(Input *input, size_t offset)
{
    size_t searched = offset;
    do {
        const StringView unread = input_unread(input);
        const char *newline = memchr(unread.bytes + searched, '\n', unread.length - searched);
        searched = newline ? (size_t)(newline - unread.bytes) : unread.length;
        if (searched - offset > MAX_LINE_BYTES) {
            const char *cause = diagnose_binary_data((StringView){unread.bytes + offset, MIN_READ_BYTES});
            die_at(locate_offset(input, offset), "the line is longer than the limit of %d MB; %s",
                   MAX_LINE_BYTES >> 20, cause ? cause : "give each row a line of its own");
        }
        if (newline)
            return searched + 1;
    } while (input_await(input));
    return 0;
}

bool input_peek(Input *input, size_t *offset, StringView *line)
{
    const size_t end = input_await_line(input, *offset);
    if (end == 0)
        return false;
    *line = (StringView){input_unread(input).bytes + *offset, end - 1 - *offset};
    while (line->length && line->bytes[line->length - 1] == '\r')
        line->length--;
    const char *cause = view_is(*line, INCOMPLETE_MARKER)
                            ? "the input is incomplete: the program that wrote it failed"
                            : diagnose_binary_data(*line);
    if (cause)
        die_at(locate_offset(input, *offset), "%s", cause);
    if (view_starts_with(*line, BYTE_ORDER_MARK))
        *line = (StringView){line->bytes + strlen(BYTE_ORDER_MARK), line->length - strlen(BYTE_ORDER_MARK)};
    *offset = end;
    return true;
}

bool input_read_line(Input *input, StringView *line)
{
    size_t end = 0;
    while (!input_peek(input, &end, line))
        if (!input_next_file(input))
            return false;
    input_skip(input, end, 1);
    return true;
}

/* The number of leading bytes that are in `set`.  Every line in the buffer ends in a newline or a CR. */
static size_t count_leading(const char *bytes, const char *set)
{
    size_t count = 0;
    while (bytes[count] && strchr(set, bytes[count]))
        count++;
    return count;
}

bool input_starts_with(Input *input, const char *word)
{
    while (input_await_line(input, 0) == 0)
        if (!input_next_file(input))
            return false;
    StringView line;
    for (size_t offset = 0; offset < MAX_LINE_BYTES && input_peek(input, &offset, &line);) {
        const size_t indent = count_leading(line.bytes, " \t");
        if (indent == line.length || line.bytes[indent] == '#')
            continue;
        if (!view_starts_with((StringView){line.bytes + indent, line.length - indent}, word))
            return false;
        const char *gap = line.bytes + indent + strlen(word), *digits = gap + count_leading(gap, " \t");
        const char *rest = digits + count_leading(digits, "0123456789");
        const char next = rest[count_leading(rest, " \t\r")];
        return digits > gap && rest > digits && (next == '\n' || next == '#');
    }
    return false;
}

bool input_is_exhausted(Input *input)
{
    do {
        StringView line;
        for (size_t offset = 0; input_peek(input, &offset, &line);) {
            const StringView trimmed = view_trim(line);
            if ((trimmed.length && trimmed.bytes[0] != '#') || offset > MAX_LINE_BYTES)
                return false;
        }
    } while (input_next_file(input));
    return true;
}
