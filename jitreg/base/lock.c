#include "jitreg/base/lock.h"

#include "jitreg/base/retire.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void registry_lock(void)
{
	pthread_mutex_lock(&mutex);
}

bool registry_try_lock(void)
{
	return !pthread_mutex_trylock(&mutex);
}

void registry_unlock(void)
{
	retire_collect();
	pthread_mutex_unlock(&mutex);
}
