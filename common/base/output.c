/* Buffered output, atomic replacement of the -o file, and cleanup after a fatal error or signal. */
#include "base/output.h"

#include "base/containment.h"
#include "base/input.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 16, DIRECT_BYTES = 1 << 14, MAX_LINKS = 40, MARKER_TIMEOUT_MS = 1000 };

#define TEMPORARY_NAME ".hmm-XXXXXX"

static struct {
    const char *name;
    int file;
    size_t pending;
} output = {"stdout", STDOUT_FILENO, 0};

static char pending[BUFFER_BYTES];
static pthread_mutex_t write_lock = PTHREAD_MUTEX_INITIALIZER; /* also excludes the fatal error handler */
static atomic_bool needs_marker, is_inside_line;

/* A regular -o file is written as a temporary file in the same directory, and renamed on success. */
static char target_path[PATH_MAX], temporary_path[PATH_MAX + sizeof TEMPORARY_NAME];
static atomic_bool has_temporary;
static bool marks_empty_output; /* after a fatal error other than bad usage */
static bool is_input, contains_model, requires_model;

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                    SIGXCPU, SIGUSR1, SIGUSR2, SIGABRT, SIGBUS};

[[noreturn]] static void die_of_write_error(int error)
{
    die_at((SourceLocation){output.name, 0}, "cannot write: %s", strerror(error));
}

/* Returns 0 or an errno. */
static int write_all(const char *bytes, size_t length)
{
    if (!length)
        return 0;
    progress_clear();
    needs_marker = is_inside_line = true;
    while (length) {
        const ssize_t written = write(output.file, bytes, length);
        if (written < 0 && errno == EPIPE) /* SIGPIPE is ignored or blocked */
            _exit(128 + SIGPIPE);
        if (written < 0 && errno == EAGAIN && poll(&(struct pollfd){output.file, POLLOUT, 0}, 1, -1) > 0)
            continue;
        if (written < 0)
            return errno;
        bytes += written;
        length -= (size_t)written;
    }
    is_inside_line = bytes[-1] != '\n';
    return 0;
}

static int flush_pending(void)
{
    const size_t length = output.pending;
    output.pending = 0;
    return write_all(pending, length);
}

/* Removes the temporary file, or ends a stream with the line #incomplete.  Async-signal-safe. */
static void discard_output(int timeout_ms)
{
    static const char marker[] = "\n" INCOMPLETE_MARKER "\n";
    const size_t skipped = !is_inside_line;
    if (has_temporary)
        unlink(temporary_path);
    else if (atomic_exchange(&needs_marker, false) &&
             poll(&(struct pollfd){output.file, POLLOUT, 0}, 1, timeout_ms) > 0)
        (void)!write(output.file, marker + skipped, sizeof marker - 1 - skipped);
}

/* After a fatal error, a stream still receives the rows that are complete. */
static void abort_output(int status)
{
    pthread_mutex_lock(&write_lock);
    needs_marker |= marks_empty_output && status == 1;
    if (!has_temporary)
        flush_pending();
    discard_output(-1);
}

static void handle_fatal_signal(int number)
{
    discard_output(MARKER_TIMEOUT_MS);
    signal(number, SIG_DFL);
    raise(number);
}

static size_t get_directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Follows symbolic links, even to a file that does not exist yet. */
static void resolve_target(const char *path)
{
    char link[PATH_MAX];
    size_t length = strlen(path), directory_length = 0;
    for (int links = 0; links < MAX_LINKS; links++) {
        if (directory_length + length >= sizeof target_path)
            die_of_write_error(ENAMETOOLONG);
        memcpy(target_path + directory_length, path, length);
        target_path[directory_length + length] = '\0';
        const ssize_t link_length = readlink(target_path, link, sizeof link);
        if (link_length < 0)
            return;
        path = link;
        length = (size_t)link_length;
        directory_length = link[0] == '/' ? 0 : get_directory_length(target_path);
    }
    die_of_write_error(ELOOP);
}

/* Signals are blocked until `has_temporary` is set, so that the handler cannot miss the file. */
static void create_temporary(void)
{
    sigset_t all, old_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    snprintf(temporary_path, sizeof temporary_path, "%.*s" TEMPORARY_NAME,
             (int)get_directory_length(target_path), target_path);
    output.file = mkstemp(temporary_path);
    if (output.file < 0)
        die_at((SourceLocation){output.name, 0}, "cannot create a file in its directory: %s",
               strerror(errno));
    has_temporary = true;
    pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
}

/* Gives the temporary file the owner and mode of the file that it replaces, or else those of a new file. */
static void copy_permissions(const struct stat *old)
{
    const mode_t mask = umask(0);
    umask(mask);
    mode_t mode = old ? old->st_mode & 0777 : 0666 & ~mask;
    if (old && fchown(output.file, old->st_uid, old->st_gid) != 0 &&
        fchown(output.file, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO)
                                       << 3; /* limit a different group to the access of others */
    fchmod(output.file, mode);
}

static bool is_same_file(int file, const struct stat *status)
{
    struct stat other;
    return fstat(file, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

/* If stdout or stderr is closed, the next open() would reuse its descriptor and receive its text.  Opening a
 * directory occupies the descriptor, and writes to it still fail. */
static void reserve_standard_descriptors(void)
{
    if (fcntl(STDIN_FILENO, F_GETFD) < 0)
        open("/dev/null", O_WRONLY);
    for (int file = STDOUT_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/", O_RDONLY);
}

void output_open(const char *path)
{
    reserve_standard_descriptors();
    diag_on_fatal_error(abort_output);
    for (size_t i = 0; i < LENGTH(fatal_signals); i++)
        if (signal(fatal_signals[i], handle_fatal_signal) == SIG_IGN)
            signal(fatal_signals[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a message */
    if (!path || strcmp(path, "-") == 0)
        return;
    output.name = path;
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        die_of_write_error(errno);
    if (exists && is_same_file(STDOUT_FILENO, &old))
        return;
    if (exists && is_same_file(STDERR_FILENO, &old)) {
        output.file = STDERR_FILENO;
    } else if (exists && !S_ISREG(old.st_mode)) {
        output.file = open(path, O_WRONLY);
        if (output.file < 0)
            die_of_write_error(errno);
    } else {
        resolve_target(path);
        create_temporary();
        copy_permissions(exists ? &old : nullptr);
    }
}

bool output_is_temporary(void)
{
    return has_temporary;
}

static bool is_target(int file)
{
    struct stat old;
    return has_temporary && stat(target_path, &old) == 0 && is_same_file(file, &old);
}

bool output_register_input(int file)
{
    const bool is_replaced = is_target(file);
    is_input |= is_replaced;
    return is_replaced;
}

void output_protect_input(int file, const char *description)
{
    if (is_target(file))
        die_usage("-o would replace the %s in %s; name another file", description, output.name);
}

void output_require_model(bool is_required)
{
    requires_model = is_required;
    contains_model |= is_required;
}

void output_mark_started(void)
{
    needs_marker = true;
}

void output_mark_pipe_started(void)
{
    struct stat status;
    marks_empty_output =
        fstat(output.file, &status) == 0 && S_ISFIFO(status.st_mode) && !is_same_file(STDERR_FILENO, &status);
}

void output_close(void)
{
    if (requires_model)
        die_usage("-o would replace the model in %s with output that has none; name another file",
                  output.name);
    output_flush();
    needs_marker = false;
    if (!has_temporary)
        return;
    const uint64_t lost_line = is_input ? find_lost_line(target_path, contains_model, temporary_path) : 0;
    if (lost_line)
        die_usage("-o would replace the table in %s with output that drops or alters its line %ju; name "
                  "another file",
                  output.name, (uintmax_t)lost_line);
    if (fsync(output.file) != 0 || close(output.file) != 0 || rename(temporary_path, target_path) != 0)
        die_of_write_error(errno);
    has_temporary = false;
}

void output_write(StringView text)
{
    int error = 0;
    pthread_mutex_lock(&write_lock);
    if (text.length >= DIRECT_BYTES || output.pending + text.length > BUFFER_BYTES)
        error = flush_pending();
    if (!error && text.length >= DIRECT_BYTES) {
        error = write_all(text.bytes, text.length);
    } else if (!error && text.length) {
        memcpy(pending + output.pending, text.bytes, text.length);
        output.pending += text.length;
    }
    pthread_mutex_unlock(&write_lock);
    if (error)
        die_of_write_error(error);
}

void output_drain(Buffer *buffer)
{
    output_write(buffer_view(buffer));
    buffer->length = 0;
}

void output_flush(void)
{
    pthread_mutex_lock(&write_lock);
    const int error = flush_pending();
    pthread_mutex_unlock(&write_lock);
    if (error)
        die_of_write_error(error);
}
