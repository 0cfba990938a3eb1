/*
 * repeatable.so is preloaded into a server that loads a dataset, so that the files which it
 * writes follow from its input alone. Its threads take turns, on a clock of their own.
 */
#ifndef TURNS_H
#define TURNS_H

#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

/* Nanoseconds since 1970. */
typedef int64_t moment;

#define MILLISECOND ((moment)1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER ((moment)-1)
#define ALL 0x7fffffff

/* The function that one of ours hides. */
#define REAL(name) \
	static __typeof__(name) *real; \
	if (!real) \
		real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

#pragma GCC visibility push(hidden)

/* Reading does not move the clock: how often a server logs a line depends on its host. */
moment now(void);
moment moment_of(const struct timespec *time);

/* Lets others run, until one wakes the object or the deadline comes. Gives 0 or ETIMEDOUT. */
int await(const void *object, moment deadline);

/* Wakes up to that many of those that await the object, and says how many. The turn stays ours. */
int wake(const void *object, int most);

/* In the first thread, lets every other that can run do so until it waits. */
void give_way(void);

#pragma GCC visibility pop

#endif
