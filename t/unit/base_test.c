/* Memory, buffers, symbols, the thread pool and spill buffers, each against a reference. */
#include "check.h"

#include "base/spill_buffer.h"
#include "base/string.h"
#include "base/thread_pool.h"

#include <stdatomic.h>
#include <sys/resource.h>

static size_t draw_integer(size_t limit)
{
    return (size_t)lrand48() % limit;
}

/* Each block is dirtied before it is freed, so that a later one is zero only if it was made so. */
static void test_allocate(void)
{
    for (size_t size = 1; size < 6 << 20; size += size / 2 + 1)
        for (int repetition = 0; repetition < 3; repetition++) {
            char *block = allocate(size, 1);
            CHECK((uintptr_t)block % 64 == 0);
            CHECK(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
            memset(block, 0xff, size);
            free(block);
        }
}

static void test_buffer(void)
{
    Buffer buffer = {};
    buffer_add(&buffer, (StringView){});
    buffer_printf(&buffer, "%1000s|", "a");
    buffer_add(&buffer, view_of("b  "));
    CHECK(buffer.length == 1004 && buffer.capacity >= buffer.length + STRING_PADDING);
    CHECK(view_is(view_trim((StringView){buffer.bytes, buffer.length}), "a|b"));
    free(buffer.bytes);
}

/* Names of NUL and 'a' bytes: the bits of a number below its leading 1.  Many differ in one byte. */
static StringView make_name(uint32_t number, char bytes[32])
{
    size_t length = 0;
    for (number++; number > 1; number /= 2)
        bytes[length++] = number % 2 ? 'a' : '\0';
    return (StringView){bytes, length};
}

static void test_symbols(void)
{
    enum { COUNT = 70000 };
    char bytes[32];
    SymbolTable *symbols = symbol_table_new();
    for (Symbol i = 0; i < COUNT; i++) {
        CHECK(symbol_table_find(symbols, make_name(i, bytes)) == NO_SYMBOL);
        CHECK(symbol_table_add(symbols, make_name(i, bytes)) == i);
    }
    for (Symbol i = 0; i < COUNT; i++) {
        const StringView name = make_name(i, bytes), stored = symbol_table_name(symbols, i);
        CHECK(symbol_table_find(symbols, name) == i && symbol_table_add(symbols, name) == i);
        CHECK(stored.length == name.length && !memcmp(stored.bytes, bytes, name.length) &&
              !stored.bytes[stored.length]);
    }
    CHECK(symbol_table_count(symbols) == COUNT);
    symbol_table_free(symbols);
}

enum { MAX_THREADS = 5, MAX_TASKS = 40 };

typedef struct {
    size_t width, tasks, finished;
    size_t visits[MAX_TASKS], current_tasks[MAX_THREADS];
    atomic_size_t nested;
} PoolCounters;

static void count_nested(void *context, size_t task, size_t worker)
{
    PoolCounters *counters = context;
    CHECK(task < 2 && (worker == 0 || counters->tasks == 1));
    counters->nested++;
}

static void record_task(void *context, size_t task, size_t worker)
{
    PoolCounters *counters = context;
    CHECK(worker < counters->width && pool_worker_count() == (counters->tasks == 1 ? counters->width : 1));
    counters->visits[task]++;
    counters->current_tasks[worker] = task;
    pool_run(2, count_nested, nullptr, counters);
}

static void finish_in_order(void *context, size_t task, size_t worker)
{
    PoolCounters *counters = context;
    CHECK(counters->finished == task && counters->current_tasks[worker] == task);
    counters->finished++;
}

static void check_runs(size_t threads)
{
    for (int round = 0; round < 1000; round++) {
        PoolCounters counters = {.width = threads, .tasks = draw_integer(MAX_TASKS + 1)};
        pool_run(counters.tasks, record_task, round % 2 ? finish_in_order : nullptr, &counters);
        CHECK(counters.finished == (round % 2 ? counters.tasks : 0) && counters.nested == 2 * counters.tasks);
        for (size_t task = 0; task < MAX_TASKS; task++)
            CHECK(counters.visits[task] == (task < counters.tasks));
    }
}

/* With RLIMIT_AS at 0 no thread can start, so the calling thread must run every task. */
static void test_pool_without_threads(void)
{
    struct rlimit original_limit;
    CHECK(getrlimit(RLIMIT_AS, &original_limit) == 0);
    pool_set_threads(MAX_THREADS);
    void *heap_reserve = allocate(MAX_THREADS, 2 * sizeof(size_t)); /* for the pool's list of threads */
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, original_limit.rlim_max}) == 0);
    check_runs(MAX_THREADS);
    CHECK(setrlimit(RLIMIT_AS, &original_limit) == 0);
    free(heap_reserve);
}

static void test_pool(size_t threads)
{
    pool_set_threads(threads);
    check_runs(threads);
}

static void test_spill_buffer(int64_t memory)
{
    enum { STEPS = 1500, MAX_STEP = 20000 };
    MemoryBudget budget = {memory};
    SpillBuffer *spill = spill_new(&budget);
    Scratch scratch = {};
    unsigned char *expected = allocate(STEPS, MAX_STEP), noise[2 * MAX_STEP];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (unsigned char)draw_integer(256);
    size_t released = 0, end = 0;
    for (int step = 0; step < STEPS; step++) {
        const size_t action = draw_integer(100), size = draw_integer(MAX_STEP),
                     at = released + draw_integer(end - released + 1);
        const size_t overwrite_size = MIN(size, end - at);
        const unsigned char *new_bytes = noise + draw_integer(MAX_STEP);
        if (action < 60) {
            memcpy(spill_extend(spill, size), memcpy(expected + end, new_bytes, size), size);
            end += size;
        } else if (action < 94) {
            spill_overwrite(spill, at, overwrite_size, memcpy(expected + at, new_bytes, overwrite_size));
        } else {
            spill_release(spill, released = action < 98 ? at : end);
        }
        const char *view = spill_view(spill, released, end - released, &scratch);
        CHECK(spill_end(spill) == end && memcmp(view, expected + released, end - released) == 0);
        CHECK(released % 8 || (uintptr_t)view % 8 == 0);
        CHECK(budget.available_bytes >= -(1 << 16));
    }
    spill_free(spill);
    CHECK(budget.available_bytes == memory);
    free(scratch.bytes);
    free(expected);
}

int main(void)
{
    srand48(1);
    RUN_TEST(test_allocate());
    RUN_TEST(test_buffer());
    RUN_TEST(test_symbols());
    if (!getenv("HMM_HARNESS"))
        RUN_TEST(test_pool_without_threads());
    RUN_TEST(test_pool(2));
    RUN_TEST(test_pool(MAX_THREADS));
    RUN_TEST(test_pool(1));
    RUN_TEST(test_spill_buffer(0));
    RUN_TEST(test_spill_buffer(200000));
    RUN_TEST(test_spill_buffer(INT64_C(1) << 30));
    return 0;
}
