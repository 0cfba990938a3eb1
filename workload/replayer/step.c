#define _GNU_SOURCE
#include "step.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define YIELDS_MAX 100	/* After so many, the lock's holder must be waiting for a disk. */

struct step *step;

void step_join(void)
{
	const char *file = getenv(STEP_FILE_VARIABLE);
	void *memory;

	if (step)
		return;
	memory = mmap(NULL, sizeof(*step), PROT_READ | PROT_WRITE, MAP_SHARED, file ? atoi(file) : -1, 0);
	if (memory == MAP_FAILED) {
		perror("joining the replayer");
		exit(1);
	}
	step = memory;
}

double step_now(void)
{
	struct timeval time;

	gettimeofday(&time, NULL);
	return time.tv_sec + time.tv_usec / 1e6;
}

void step_sleep_until(double time)
{
	double left;

	while (step->rate && (left = time - step_now()) >= 1e-6)
		usleep(left < 0.5 ? left * 1e6 : 500000);
}

/* Sarge's compiler has no atomic built-ins, and its threads no lock between processes. */
static int was_locked(void)
{
#if __GNUC__ >= 4
	return __sync_lock_test_and_set(&step->is_locked, 1);
#else
	int was = 1;

	__asm__ __volatile__("xchgl %0, %1" : "+r"(was), "+m"(step->is_locked) : : "memory");
	return was;
#endif
}

static void lock(void)
{
	int tries;

	for (tries = 0; was_locked(); tries++)
		if (tries < YIELDS_MAX)
			sched_yield();
		else
			usleep(1000);
}

static void unlock(void)
{
	__asm__ __volatile__("" : : : "memory");
	step->is_locked = 0;
}

/* A long NOP, with a displacement that the emulator knows: TASKS_MARK in its tasks.h. */
#define MARK(number) __asm__ __volatile__(".byte 0x0f, 0x1f, 0x80; .long 0x4c414200 + " #number)

double step_start(double due)
{
	double now;

	if (!due)
		return 0;
	now = step_now();
	MARK(0);
	if (!step->rate)
		return now;
	lock();
	step->queued += now - due;
	unlock();
	return due;
}

static void tell_leader(char what)
{
	if (write(step->to_leader, &what, 1) != 1)
		exit(1);
}

static void pass(int gate, int clients)
{
	char byte;
	int count;

	for (count = 0; count < clients; count++)
		tell_leader(ARRIVED);
	while (count) {
		ssize_t got = read(gate, &byte, 1);

		if (got == 1)
			count--;
		else if (!got || errno != EINTR)
			exit(1);
	}
}

void step_end(int clients)
{
	pass(step->release_gate, clients);
}

const char *step_publishing(void)
{
	return step->script.publishing;
}

int step_begin(int clients)
{
	pass(step->start_gate, clients);
	return !step->is_last;
}

double step_next(double due)
{
	double time = step_now(), deadline = step->began + step->seconds;
	int is_over = step->seconds && time >= deadline, is_at_quarter;

	lock();
	if (step->rate) {
		if (due < 0)
			due = step->due -= log(1 - erand48(step->arrivals)) / step->rate;
		time = step->began + due;
	}
	is_over |= (step->seconds && time >= deadline) || (step->wanted && step->taken >= step->wanted);
	is_over = !step->is_running || (is_over && time >= step->held_until);
	step->taken += !is_over;
	is_at_quarter = step->held_until && !is_over && step->taken == step->quarter;
	unlock();
	if (is_at_quarter)
		tell_leader(LOOK);
	return is_over ? 0 : time;
}

void step_note_result(double began, const struct result *result)
{
	struct result *kept;
	unsigned int waiting;
	double now;

	for (lock(); (waiting = step->noted - step->sent) == RESULTS_KEPT; lock()) {
		unlock();
		usleep(1000);
	}
	now = step_now();	/* Under the lock, so that results are in the order of their ends. */
	kept = &step->results[step->noted % RESULTS_KEPT];
	*kept = *result;
	kept->ended = now - step->began;
	kept->took = now - began;
	if (result->queries != ONE_STATEMENT)
		MARK(1);
	__asm__ __volatile__("" : : : "memory");
	step->noted++;
	unlock();
	if (waiting == RESULTS_KEPT / 2)
		tell_leader(LOOK);
}

void step_note(double began, int index, int queries, int retries, int failed_at, const char *code)
{
	struct result result;

	memset(&result, 0, sizeof(result));
	result.index = index;
	result.failed_at = failed_at;
	result.queries = queries;
	result.retries = retries;
	strncpy(result.code, failed_at ? code : "", sizeof(result.code) - 1);
	step_note_result(began, &result);
}

double step_statement_begins(void)
{
	return step->times_statements ? step_now() : 0;
}

void step_note_statement(double began, int index, int place, int rows)
{
	if (began)
		step_note(began, index, ONE_STATEMENT, rows, place, "");
}
