#include "speech/frontend/wav.h"

#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_PCM = 1, FORMAT_FLOAT = 3, FORMAT_EXTENSIBLE = 0xfffe };
enum { TAG = 4, CHUNK_HEADER = TAG + 4, FILE_HEADER = CHUNK_HEADER + TAG, READ_SIZE = 1 << 16 };
/* Offsets in the bodies of the format and ds64 chunks. */
enum {
    CHANNELS_OFFSET = 2,
    RATE_OFFSET = 4,
    BLOCK_SIZE_OFFSET = 12,
    BITS_OFFSET = 14,
    PLAIN_FORMAT = 16,
    SUBFORMAT_OFFSET = 24,
    DS64_DATA_OFFSET = 8,
    MAX_PARSED_BODY = 26
};

static constexpr uint64_t MAX_RIFF_BYTES = (uint64_t)4 << 30;
static constexpr double FULL_SCALE = 32768.0;
/* A larger floating-point sample is corrupt, and reads as 0. */
static constexpr double MAX_SAMPLE = 1e30;
/* Programs that write to a pipe declare a length of 0, or one near 2 or 4 GiB. */
static constexpr uint32_t MIN_UNKNOWN_LENGTH = 0x7ff00000u;

#define CONVERT "convert it with: sox FILE -e signed -b 16 NEW.wav"

static uint64_t read_little_endian(const unsigned char *bytes, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

/* Returns fewer than `size` bytes only at the end of the file or after an error. */
static size_t read_bytes(WavReader *reader, unsigned char *bytes, size_t size)
{
    size_t total = 0;
    for (ssize_t count;
         total < size && !reader->error && (count = read(reader->descriptor, bytes + total, size - total));)
        if (count > 0)
            total += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = reader->descriptor, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            reader->error = strerror(errno);
    return total;
}

static void skip_bytes(WavReader *reader, uint64_t size)
{
    if (reader->is_seekable) {
        if (size)
            lseek(reader->descriptor, (off_t)size, SEEK_CUR);
        return;
    }
    for (size_t count = 1; size && count; size -= count)
        count =
            read_bytes(reader, scratch_reserve(&reader->bytes, READ_SIZE, 1), (size_t)MIN(size, READ_SIZE));
}

static const char *parse_format(const unsigned char *chunk, size_t size, WavReader *reader)
{
    if (size < PLAIN_FORMAT)
        return "its format chunk is truncated; the file is damaged";
    uint64_t format = read_little_endian(chunk, 2);
    if (format == FORMAT_EXTENSIBLE && size >= SUBFORMAT_OFFSET + 2)
        format = read_little_endian(chunk + SUBFORMAT_OFFSET, 2);
    if (format != FORMAT_PCM && format != FORMAT_FLOAT)
        return "its samples are neither PCM nor floating point; " CONVERT;
    reader->is_float = format == FORMAT_FLOAT;
    reader->channels = read_little_endian(chunk + CHANNELS_OFFSET, 2);
    reader->rate = (uint32_t)read_little_endian(chunk + RATE_OFFSET, 4);
    const size_t block = read_little_endian(chunk + BLOCK_SIZE_OFFSET, 2),
                 bits = read_little_endian(chunk + BITS_OFFSET, 2);
    if (!reader->channels || !bits || block % reader->channels || block / reader->channels * 8 < bits)
        return "its channels and sample size disagree; the file is damaged";
    reader->sample_bytes = block / reader->channels;
    if (reader->is_float ? reader->sample_bytes != 4 && reader->sample_bytes != 8 : reader->sample_bytes > 4)
        return "its samples are of an unusual size; " CONVERT;
    if (reader->rate < MIN_SAMPLE_RATE || reader->rate > MAX_SAMPLE_RATE)
        return "its sample rate is outside the limits of 1000 to 768000 Hz; change it with sox -r";
    return nullptr;
}

/* The sizes of the RIFF and data chunks, from their headers or from the ds64 chunk. */
typedef struct {
    uint64_t riff, data;
    bool is_from_ds64;
} DeclaredSizes;

/* Distinguishes a real data size from the placeholder of a program that wrote to a pipe.  `file_size` is 0
 * for a pipe. */
static bool is_real_length(DeclaredSizes sizes, uint64_t file_size)
{
    if (file_size && sizes.riff + CHUNK_HEADER == file_size)
        return true;
    return sizes.data && sizes.data < (sizes.is_from_ds64 ? (uint64_t)INT64_MAX : MIN_UNKNOWN_LENGTH);
}

/* Reads chunks up to the first sample.  A data chunk before the format chunk needs a seekable file. */
static const char *read_chunks(WavReader *reader, DeclaredSizes *sizes)
{
    off_t data_offset = 0;
    for (unsigned char header[CHUNK_HEADER], body[MAX_PARSED_BODY];
         read_bytes(reader, header, sizeof header) == sizeof header;) {
        uint64_t size = read_little_endian(header + TAG, 4);
        size_t body_size = 0;
        if (memcmp(header, "data", TAG) == 0) {
            sizes->is_from_ds64 &= size == UINT32_MAX;
            size = sizes->data = sizes->is_from_ds64 ? sizes->data : size;
            if (reader->rate)
                return nullptr;
            if (!reader->is_seekable)
                return "its data chunk precedes its format chunk; give it as a file, not through a pipe";
            data_offset = lseek(reader->descriptor, 0, SEEK_CUR);
        } else
            body_size = read_bytes(reader, body, (size_t)MIN(size, sizeof body));
        if (memcmp(header, "ds64", TAG) == 0 && body_size >= DS64_DATA_OFFSET + sizeof(uint64_t))
            *sizes = (DeclaredSizes){read_little_endian(body, 8),
                                     read_little_endian(body + DS64_DATA_OFFSET, 8), true};
        if (memcmp(header, "fmt ", TAG) == 0) {
            const char *error = parse_format(body, body_size, reader);
            if (error || (data_offset && lseek(reader->descriptor, data_offset, SEEK_SET) > 0))
                return error;
        }
        skip_bytes(reader, MIN(size, INT64_MAX / 2) - body_size + size % 2);
    }
    return "it lacks a format or a data chunk; the file is truncated or damaged";
}

static const char *read_header(WavReader *reader, uint64_t file_size)
{
    unsigned char header[FILE_HEADER] = {};
    if (!read_bytes(reader, header, sizeof header))
        return "it is empty";
    const bool is_rf64 = memcmp(header, "RF64", TAG) == 0 || memcmp(header, "BW64", TAG) == 0;
    if ((!is_rf64 && memcmp(header, "RIFF", TAG) != 0) || memcmp(header + CHUNK_HEADER, "WAVE", TAG) != 0)
        return "it is not a WAV file; " CONVERT;
    if (!is_rf64 && file_size > MAX_RIFF_BYTES)
        return "it exceeds the limit of 4 GB of a RIFF file; save it as RF64, or split it with sox trim";
    DeclaredSizes sizes = {.riff = read_little_endian(header + TAG, 4)};
    const char *error = read_chunks(reader, &sizes);
    reader->has_known_length = is_real_length(sizes, file_size);
    reader->remaining_bytes = reader->has_known_length ? sizes.data : UINT64_MAX;
    return error;
}

WavReader wav_open(const char *path)
{
    WavReader reader = {.descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY)};
    struct stat status;
    if (reader.descriptor < 0 || fstat(reader.descriptor, &status) != 0) {
        reader.error = strerror(errno);
        return reader;
    }
    output_protect_input(reader.descriptor, "recording");
    reader.is_seekable = S_ISREG(status.st_mode);
    const char *error = read_header(&reader, reader.is_seekable ? (uint64_t)status.st_size : 0);
    reader.error = reader.error ? reader.error : error;
    return reader;
}

void wav_close(WavReader *reader)
{
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader->bytes.bytes);
}

/* The byte offset of a time in the data chunk, or remaining_bytes if that is less. */
static uint64_t get_byte_offset(const WavReader *reader, double seconds)
{
    const double offset = round(seconds * reader->rate) * (double)(reader->channels * reader->sample_bytes);
    return offset < (double)MIN(reader->remaining_bytes, INT64_MAX) ? (uint64_t)offset
                                                                    : reader->remaining_bytes;
}

void wav_select_segment(WavReader *reader, double start, double end)
{
    const uint64_t first = get_byte_offset(reader, start);
    reader->remaining_bytes = get_byte_offset(reader, end) - first;
    skip_bytes(reader, MIN(first, INT64_MAX / 2));
}

static double decode_float_sample(const unsigned char *bytes, size_t size)
{
    const uint64_t bits = read_little_endian(bytes, size);
    const uint32_t short_bits = (uint32_t)bits;
    double value;
    float short_value;
    memcpy(&value, &bits, sizeof value);
    memcpy(&short_value, &short_bits, sizeof short_value);
    if (size == sizeof short_value)
        value = short_value;
    return fabs(value) < MAX_SAMPLE ? value * FULL_SCALE : 0;
}

/* 8-bit samples are unsigned; wider samples are signed. */
static double decode_integer_sample(const unsigned char *bytes, size_t size)
{
    if (size == 1)
        return (bytes[0] - 128) * 256;
    return (int32_t)(uint32_t)(read_little_endian(bytes, size) << (32 - 8 * size)) / 65536.0;
}

static void decode_samples(const WavReader *reader, const unsigned char *bytes, size_t count, double *samples)
{
    const size_t size = reader->sample_bytes;
    if (size == 2 && reader->channels == 1) {
        for (size_t i = 0; i < count; i++)
            samples[i] = (int16_t)(bytes[2 * i] | bytes[2 * i + 1] << 8);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t channel = 0; channel < reader->channels; channel++, bytes += size)
            sum += reader->is_float ? decode_float_sample(bytes, size) : decode_integer_sample(bytes, size);
        samples[i] = sum / (double)reader->channels;
    }
}

size_t wav_read_samples(WavReader *reader, size_t count, double *samples)
{
    const size_t block_size = reader->channels * reader->sample_bytes;
    unsigned char *bytes = scratch_reserve(&reader->bytes, READ_SIZE, 1);
    size_t total = 0;
    while (total < count && reader->remaining_bytes >= block_size) {
        const size_t requested =
            (size_t)MIN(MIN(count - total, READ_SIZE / block_size), reader->remaining_bytes / block_size);
        const size_t received = read_bytes(reader, bytes, requested * block_size) / block_size;
        decode_samples(reader, bytes, received, samples + total);
        total += received;
        reader->remaining_bytes = received < requested ? 0 : reader->remaining_bytes - received * block_size;
        reader->is_truncated = received < requested && reader->has_known_length;
    }
    return total;
}
