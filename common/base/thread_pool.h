/* The thread pool.  Results are independent of the thread count when tasks are partitioned by the data alone
 * and combined in `finish`.  Threads start when first needed, and a call from inside a task runs inline. */
#ifndef BASE_THREAD_POOL_H
#define BASE_THREAD_POOL_H

#include <stddef.h>

/* `worker` is below pool_worker_count() as seen by the caller, and indexes per-thread workspaces. */
typedef void PoolStep(void *context, size_t task, size_t worker);

void pool_set_threads(size_t threads); /* the default is the CPUs that this process may use */
size_t pool_worker_count(void);        /* 1 inside a parallel task */

/* Calls `work` for each task in parallel.  If `finish` is not null, the worker then calls it for that
 * task before taking another; those calls are serialised in task order. */
void pool_run(size_t tasks, PoolStep *work, PoolStep *finish, void *context);

#endif
