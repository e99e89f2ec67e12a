/* Replaces pool_run() under the thread sanitizer.  The real pool may do short tasks all on one thread,
 * and its tickets order the rest, which hides a race on most runs.  Here neighbouring tasks always get
 * different threads, ordered only as thread_pool.h promises. */
#include "base/cpu.h"
#include "base/memory.h"
#include "base/thread_pool.h"

#include <pthread.h>
#include <semaphore.h>

typedef void PoolRun(size_t tasks, PoolStep *work, PoolStep *finish, void *context);
PoolRun real_pool_run __asm__("__real_pool_run");
/* NOLINTNEXTLINE(misc-use-internal-linkage): the linker finds it by name. */
PoolRun run_round_robin __asm__("__wrap_pool_run");

typedef struct {
    size_t tasks, lane_count;
    PoolStep *work, *finish;
    void *context;
    pthread_barrier_t started; /* keeps one thread from taking two lanes */
    sem_t *finish_order;       /* of each lane, to finish a task */
} RoundRobin;

static void run_lane(void *context, size_t lane, size_t worker)
{
    RoundRobin *schedule = context;
    pthread_barrier_wait(&schedule->started);
    for (size_t task = lane; task < schedule->tasks; task += schedule->lane_count) {
        schedule->work(schedule->context, task, worker);
        if (!schedule->finish)
            continue;
        while (sem_wait(&schedule->finish_order[lane]) != 0)
            continue;
        schedule->finish(schedule->context, task, worker);
        sem_post(&schedule->finish_order[(lane + 1) % schedule->lane_count]);
    }
}

void run_round_robin(size_t tasks, PoolStep *work, PoolStep *finish, void *context)
{
    const size_t lane_count = MIN(tasks, pool_worker_count());
    if (lane_count <= 1) {
        real_pool_run(tasks, work, finish, context);
        return;
    }
    RoundRobin schedule = {tasks,  lane_count, work,
                           finish, context,    .finish_order = allocate(lane_count, sizeof(sem_t))};
    pthread_barrier_init(&schedule.started, nullptr, (unsigned)lane_count);
    for (size_t lane = 0; lane < lane_count; lane++)
        sem_init(&schedule.finish_order[lane], 0, lane == 0);
    real_pool_run(lane_count, run_lane, nullptr, &schedule);
    for (size_t lane = 0; lane < lane_count; lane++)
        sem_destroy(&schedule.finish_order[lane]);
    pthread_barrier_destroy(&schedule.started);
    free(schedule.finish_order);
}
