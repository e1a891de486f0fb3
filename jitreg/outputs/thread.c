#include "jitreg/outputs/thread.h"

#include "jitreg/base/lock.h"

#include <signal.h>

static struct output_thread *all_threads;

static bool must_stop(const struct output_thread *thread)
{
	return __atomic_load_n(&thread->must_stop, __ATOMIC_RELAXED);
}

static void *run(void *argument)
{
	struct output_thread *thread = argument;

	pthread_setname_np(pthread_self(), thread->name);
	for (uint64_t pause = MILLISECOND; !must_stop(thread);) {
		futex_wait(&thread->must_stop, false, pause);
		pause = MILLISECOND;
		if (registry_try_lock()) {
			pause = thread->work();
			registry_unlock();
		}
	}
	return NULL;
}

static void add_to_list(struct output_thread *thread)
{
	for (const struct output_thread *known = all_threads; known; known = known->next)
		if (known == thread)
			return;
	thread->next = all_threads;
	__atomic_store_n(&all_threads, thread, __ATOMIC_RELAXED);
}

int output_thread_start(struct output_thread *thread)
{
	sigset_t all, old;

	output_thread_stop(thread);
	add_to_list(thread);
	thread->must_stop = false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	int error = pthread_create(&thread->id, NULL, run, thread);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	thread->pid = error ? 0 : getpid();
	return error;
}

void output_thread_stop(struct output_thread *thread)
{
	int state;

	if (!thread->pid || thread->pid != getpid())
		return;
	__atomic_store_n(&thread->must_stop, true, __ATOMIC_RELAXED);
	if (pthread_equal(thread->id, pthread_self()))
		return;
	futex_wake_one(&thread->must_stop);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_join(thread->id, NULL);
	pthread_setcancelstate(state, NULL);
	thread->pid = 0;
}

void output_threads_stop_all(void)
{
	for (struct output_thread *thread = all_threads; thread; thread = thread->next) {
		output_thread_stop(thread);
		thread->pid = 0;
	}
}

bool output_threads_were_started(void)
{
	return __atomic_load_n(&all_threads, __ATOMIC_RELAXED);
}
