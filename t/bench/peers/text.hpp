// Fast text in and out for the C++ drivers. It trusts the benchmark's own
// files: tab-separated numbers under a header, with "seq" first if present.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

[[noreturn]] inline void die(const std::string &message)
{
    fprintf(stderr, "%s\n", message.c_str());
    exit(1);
}

// Calls visit(begin, end) on each line of a file, or of stdin for "-".
template <class Visit> void each_line(const char *path, Visit visit)
{
    static char buffer[1 << 18];
    FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
    if (!file)
        die(std::string("cannot open ") + path);

    size_t held = 0;
    while (size_t got = fread(buffer + held, 1, sizeof buffer - held, file)) {
        const char *line = buffer, *end = buffer + held + got;
        while (auto *newline = static_cast<const char *>(memchr(line, '\n', end - line))) {
            visit(line, newline);
            line = newline + 1;
        }
        held = end - line;
        memmove(buffer, line, held);
    }
    if (held)
        die(std::string(path) + ": a line is too long or has no end");
    fclose(file);
}

// Rows one after another. They grow by realloc, which remaps pages where a
// vector would copy them and double the peer's peak memory.
template <class Cell> class Table
{
  public:
    size_t rows = 0, width = 0;

    explicit Table(const char *path)
    {
        each_line(path,
                  [&](const char *p, const char *end) { width ? add_row(p, end) : read_header(p, end); });
        starts.push_back(rows);
    }
    Table(const Table &) = delete;
    ~Table()
    {
        free(cells);
    }

    size_t sequences() const
    {
        return starts.size() - 1;
    }
    size_t length(size_t s) const
    {
        return starts[s + 1] - starts[s];
    }
    Cell *sequence(size_t s) const
    {
        return cells + starts[s] * width;
    }
    Cell *data() const
    {
        return cells;
    }

  private:
    Cell *cells = nullptr;
    size_t capacity = 0;
    std::vector<size_t> starts;
    bool has_seq = false;
    long last_seq = -1;

    void read_header(const char *p, const char *end)
    {
        has_seq = std::string_view(p, end - p).substr(0, 4) == "seq\t";
        width = std::count(p, end, '\t') + !has_seq;
    }

    void add_row(const char *p, const char *end)
    {
        long seq = 0;
        if (has_seq)
            p = std::from_chars(p, end, seq).ptr + 1;
        if (seq != last_seq)
            starts.push_back(rows);
        last_seq = seq;
        if (rows == capacity) {
            capacity = 2 * capacity + 1024;
            cells = static_cast<Cell *>(realloc(cells, capacity * width * sizeof(Cell)));
            if (!cells)
                die("out of memory");
        }
        Cell *row = cells + rows++ * width;
        for (size_t i = 0; i < width; i++)
            p = std::from_chars(p, end, row[i]).ptr + 1;
    }
};

// Buffered stdout. Each cell ends in a tab, and end_row() turns the last into a newline.
class Writer
{
  public:
    ~Writer()
    {
        flush();
    }

    Writer &text(std::string_view s)
    {
        make_room();
        return end_cell(std::copy(s.begin(), s.end(), next));
    }
    Writer &integer(size_t n, std::string_view prefix = "")
    {
        make_room();
        next = std::copy(prefix.begin(), prefix.end(), next);
        return end_cell(std::to_chars(next, std::end(buffer), n).ptr);
    }
    Writer &state(size_t index)
    {
        return integer(index + 1, "s");
    }
    Writer &rounded(double x, int digits = 6)
    {
        make_room();
        return end_cell(std::to_chars(next, std::end(buffer), x, std::chars_format::general, digits).ptr);
    }
    Writer &exact(double x)
    {
        make_room();
        return end_cell(std::to_chars(next, std::end(buffer), x).ptr);
    }
    void end_row()
    {
        next[-1] = '\n';
    }

  private:
    static constexpr int longest_cell = 64;
    char buffer[1 << 16], *next = buffer;

    void flush()
    {
        if (fwrite(buffer, 1, next - buffer, stdout) != size_t(next - buffer))
            die("cannot write");
        next = buffer;
    }
    void make_room()
    {
        if (std::end(buffer) - next < longest_cell)
            flush();
    }
    Writer &end_cell(char *end)
    {
        *end = '\t';
        next = end + 1;
        return *this;
    }
};

inline void write_score_header(Writer &out)
{
    out.text("seq\trows\tloglik").end_row();
}

inline void write_score(Writer &out, size_t sequence, size_t rows, double loglik)
{
    out.integer(sequence + 1).integer(rows).exact(loglik).end_row();
}

inline void write_posterior_header(Writer &out, size_t states)
{
    out.text("state");
    for (size_t i = 0; i < states; i++)
        out.integer(i + 1, "p_s");
    out.end_row();
}

inline void write_posterior(Writer &out, const double *p, size_t states)
{
    out.state(std::max_element(p, p + states) - p);
    for (size_t i = 0; i < states; i++)
        out.rounded(p[i]);
    out.end_row();
}
