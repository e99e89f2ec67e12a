/* The thread pool.  Tasks are numbered by tickets that increase over all runs.  A run waits for its tasks
 * and never for a thread, so a descheduled idle thread delays nothing. */
#include "base/thread_pool.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/platform.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { STACK_BYTES = 2 << 20, MAPPED_BYTES_PER_THREAD = 8 * STACK_BYTES };

/* A wait spins for about the duration of a task before it sleeps.  It yields as it spins, so that on an
 * oversubscribed machine the time goes to threads that have work. */
enum { SPIN_NS = 150000 };

/* A counter that threads can wait on. */
typedef struct {
    alignas(CACHE_LINE) atomic_uint_least64_t value;
    atomic_uint waiter_count;
    pthread_mutex_t lock;
    pthread_cond_t increased;
} Counter;

typedef struct {
    PoolStep *work, *finish;
    void *context;
    uint64_t first_ticket;
} TaskBatch;

typedef struct {
    pthread_t id;
    size_t index;
} Worker;

static Counter posted = {.lock = PTHREAD_MUTEX_INITIALIZER, .increased = PTHREAD_COND_INITIALIZER};
static Counter completed = {.lock = PTHREAD_MUTEX_INITIALIZER, .increased = PTHREAD_COND_INITIALIZER};
static alignas(CACHE_LINE) atomic_uint_least64_t next_ticket;
static TaskBatch batch; /* constant while any of its tickets is held */

static struct {
    size_t thread_count, started_count;
    Worker *workers;
    bool creation_failed;
} pool;

static thread_local bool in_task, should_exit;

static void counter_add(Counter *counter, uint64_t amount)
{
    counter->value += amount;
    if (counter->waiter_count) {
        pthread_mutex_lock(&counter->lock);
        pthread_mutex_unlock(&counter->lock);
        pthread_cond_broadcast(&counter->increased);
    }
}

static void counter_await(Counter *counter, uint64_t target)
{
    if (counter->value >= target)
        return;
    for (const int64_t deadline = clock_nanoseconds() + SPIN_NS; clock_nanoseconds() < deadline;
         sched_yield())
        if (counter->value >= target)
            return;
    pthread_mutex_lock(&counter->lock);
    counter->waiter_count++;
    while (counter->value < target)
        pthread_cond_wait(&counter->increased, &counter->lock);
    counter->waiter_count--;
    pthread_mutex_unlock(&counter->lock);
}

/* Runs tasks until none remains, and returns the first ticket that has not been posted. */
static uint64_t run_tasks(size_t worker)
{
    uint64_t ticket = next_ticket;
    while (!should_exit && ticket < posted.value) {
        if (!atomic_compare_exchange_weak(&next_ticket, &ticket, ticket + 1))
            continue;
        const size_t task = (size_t)(ticket - batch.first_ticket);
        batch.work(batch.context, task, worker);
        if (batch.finish) {
            counter_await(&completed, ticket);
            batch.finish(batch.context, task, worker);
        }
        counter_add(&completed, 1);
        ticket = next_ticket;
    }
    return ticket;
}

static void *run_worker(void *argument)
{
    const Worker *thread = argument;
    in_task = true;
    for (;;) {
        const uint64_t ticket = run_tasks(thread->index);
        if (should_exit)
            return nullptr;
        counter_await(&posted, ticket + 1);
    }
}

static void start_workers(size_t count)
{
    if (pool.started_count >= count || pool.creation_failed)
        return;
    if (!pool.workers)
        pool.workers = allocate(pool.thread_count, sizeof *pool.workers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (pool.started_count < count && !pool.creation_failed) {
        Worker *thread = &pool.workers[pool.started_count];
        thread->index = pool.started_count + 1;
        pool.creation_failed = pthread_create(&thread->id, &attributes, run_worker, thread) != 0;
        pool.started_count += !pool.creation_failed;
    }
    pthread_attr_destroy(&attributes);
}

static void post_tasks(size_t task_count, PoolStep *work, PoolStep *finish, void *context)
{
    batch = (TaskBatch){work, finish, context, posted.value};
    counter_add(&posted, task_count);
}

/* Under `ulimit -v` each thread's reserved address space counts against the limit: a stack, and with glibc a
 * 64 MB malloc arena. */
static size_t limit_thread_count(size_t threads)
{
    const double limit = memory_get_mapping_limit();
    if (isfinite(limit))
        platform_use_one_malloc_arena();
    return (size_t)fmax(1, fmin((double)threads, limit / MAPPED_BYTES_PER_THREAD));
}

static void request_exit(void *, size_t, size_t)
{
    should_exit = true;
}

void pool_set_threads(size_t threads)
{
    post_tasks(pool.started_count, request_exit, nullptr, nullptr);
    while (pool.started_count)
        pthread_join(pool.workers[--pool.started_count].id, nullptr);
    free(pool.workers);
    pool.workers = nullptr;
    pool.creation_failed = false;
    pool.thread_count = limit_thread_count(threads);
}

size_t pool_worker_count(void)
{
    if (in_task)
        return 1;
    if (!pool.thread_count)
        pool.thread_count = limit_thread_count(platform_count_cpus(""));
    return pool.thread_count;
}

void pool_run(size_t task_count, PoolStep *work, PoolStep *finish, void *context)
{
    if (task_count <= 1 || pool_worker_count() == 1) {
        for (size_t task = 0; task < task_count; task++) {
            work(context, task, 0);
            if (finish)
                finish(context, task, 0);
        }
        return;
    }
    post_tasks(task_count, work, finish, context);
    start_workers(MIN(task_count, pool.thread_count) - 1);
    in_task = true;
    run_tasks(0);
    in_task = false;
    counter_await(&completed, posted.value);
}
