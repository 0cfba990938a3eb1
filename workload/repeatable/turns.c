/*
 * Runs one thread at a time. A thread keeps its turn until it must wait, and the next in order
 * of birth then has it. The clock jumps only when all wait, so the host's speed decides nothing.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "turns.h"

#define STUDYS_DATE (1010534400 * SECOND)
#define A_LITTLE 1000

struct thread {
	struct thread *next; /* A ring. */
	sem_t turn;
	int is_waiting, has_timed_out, farewells;
	const void *object;
	moment deadline;
	pthread_t id;
	void *(*start)(void *);
	void *argument;
};

static struct thread first = { &first, { { 0 } }, 0, 0, 0, NULL, 0, 0, NULL, NULL };
static struct thread *running = &first;
static moment clock_now = STUDYS_DATE;
static int others, waiting;
static pid_t leaving;
static pthread_key_t farewell;

moment now(void)
{
	return clock_now;
}

moment moment_of(const struct timespec *time)
{
	return time->tv_sec * SECOND + time->tv_nsec;
}

static void release(struct thread *thread, int has_timed_out)
{
	thread->is_waiting = 0;
	thread->has_timed_out = has_timed_out;
	waiting--;
}

/* The first thread after that one which can run, or else the one whose deadline is nearest. */
static struct thread *successor(struct thread *last)
{
	struct thread *each = last, *soonest = NULL;

	do {
		each = each->next;
		if (!each->is_waiting)
			return each;
		if (each->deadline != NEVER && (!soonest || each->deadline < soonest->deadline))
			soonest = each;
	} while (each != last);
	if (!soonest) {
		fputs("repeatable.so: every thread waits for another\n", stderr);
		_exit(1);
	}
	if (clock_now < soonest->deadline)
		clock_now = soonest->deadline;
	clock_now += A_LITTLE; /* So that the deadline has passed. */
	release(soonest, 1);
	return soonest;
}

static void take_turn(struct thread *self)
{
	int saved = errno;

	while (sem_wait(&self->turn))
		continue;
	/* libc frees an ended thread's memory after its last turn, which must not race with us. */
	while (leaving && !tgkill(syscall(SYS_getpid), leaving, 0))
		syscall(SYS_sched_yield);
	leaving = 0;
	errno = saved;
}

int await(const void *object, moment deadline)
{
	struct thread *self = running;

	self->object = object;
	self->deadline = deadline;
	self->is_waiting = 1;
	waiting++;
	running = successor(self);
	if (running != self) {
		sem_post(&running->turn);
		take_turn(self);
	}
	return self->has_timed_out ? ETIMEDOUT : 0;
}

int wake(const void *object, int most)
{
	struct thread *each;
	int woken = 0;

	for (each = running->next; waiting && each != running && woken < most; each = each->next)
		if (each->is_waiting && each->object == object) {
			release(each, 0);
			woken++;
		}
	return woken;
}

void give_way(void)
{
	if (running == &first && waiting < others)
		await(NULL, clock_now);
}

static struct thread *before(const struct thread *thread)
{
	struct thread *each = &first;

	while (each->next != thread)
		each = each->next;
	return each;
}

/* A key's destructor. It asks to be called again, since the program's own may take locks. */
static void leave(void *ending)
{
	struct thread *self = ending, *previous = before(self);

	if (++self->farewells < PTHREAD_DESTRUCTOR_ITERATIONS) {
		pthread_setspecific(farewell, self);
		return;
	}
	wake(self, ALL);
	previous->next = self->next;
	others--;
	free(self);
	leaving = gettid();
	running = successor(previous);
	sem_post(&running->turn);
}

static void *begin(void *born)
{
	struct thread *self = born;

	take_turn(self);
	pthread_setspecific(farewell, self);
	return self->start(self->argument);
}

int pthread_create(pthread_t *id, const pthread_attr_t *how, void *(*start)(void *), void *argument)
{
	static int has_key;
	struct thread *born = calloc(1, sizeof *born);
	int error;
	REAL(pthread_create);

	if (!born)
		return EAGAIN;
	if (!has_key) {
		has_key = 1;
		pthread_key_create(&farewell, leave);
		sem_init(&first.turn, 0, 0);
	}
	sem_init(&born->turn, 0, 0);
	born->start = start;
	born->argument = argument;
	error = real(id, how, begin, born);
	if (error) {
		free(born);
		return error;
	}
	born->id = *id;
	born->next = &first;
	before(&first)->next = born;
	others++;
	return 0;
}

int pthread_join(pthread_t id, void **result)
{
	struct thread *each = first.next;
	REAL(pthread_join);

	while (each != &first && !pthread_equal(each->id, id))
		each = each->next;
	if (each != &first)
		await(each, NEVER);
	return real(id, result);
}
