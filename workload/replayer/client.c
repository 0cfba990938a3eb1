#define _GNU_SOURCE
#include "client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "driver.h"

#define TRIES_MAX 10

/* With -r, what each new connection must run first. */
static char **setups;
static long setup_count;

double now(void)
{
	struct timeval time;

	gettimeofday(&time, NULL);
	return time.tv_sec + time.tv_usec / 1e6;
}

static void complain(const char *what, const char *why)
{
	sprintf(step->complaint, "%.250s: %.300s\n", what, why);
}

static void fail(const char *what, const char *why)
{
	complain(what, why);
	exit(1);
}

static void connect_or_fail(void)
{
	if (driver_connect())
		fail("cannot connect (is the database started?)", driver_error());
}

static void run_or_fail(const struct statements *statements)
{
	int index;

	for (index = 0; index < statements->count; index++)
		if (driver_execute(statements->sql[index], NULL) < 0)
			fail(statements->sql[index], driver_error());
}

static char *copy_or_fail(const char *text)
{
	char *copy = strdup(text);

	if (!copy)
		fail("a transaction", "out of memory");
	return copy;
}

/* Returns the number of the statement that failed, from 1, or 0 if none did. */
static long try_captured(char *statements)
{
	const char *sql = strtok(statements, CAPTURED_SEPARATOR);
	long number = 1;

	for (; sql && driver_execute(sql, NULL) >= 0; number++)
		sql = strtok(NULL, CAPTURED_SEPARATOR);
	return sql ? number : 0;
}

static void run_captured(const char *transaction, struct timing *timing)
{
	char *copy;
	int again;

	do {
		copy = copy_or_fail(strchr(transaction, '\t') + 1);
		timing->failed = try_captured(copy);
		again = timing->failed && driver_may_retry() && timing->retries + 1 < TRIES_MAX;
		timing->retries += again;
		if (timing->failed) {
			strcpy(timing->code, driver_error_code());
			run_or_fail(&stream.recovery);
		}
		free(copy);
	} while (again);
}

static void run_filled(const char *transaction)
{
	const struct statements *statements = &stream.kinds[transaction[0] - '0'];
	int index;

	if (!step->autocommit && driver_begin() < 0)
		fail("BEGIN", driver_error());
	for (index = 0; index < statements->count; index++) {
		const char *sql = stream_fill(statements->sql[index], transaction);
		long rows;

		if (!sql)
			fail(transaction, "its values do not fit its statement");
		rows = driver_execute(sql, NULL);
		if (rows <= 0)
			fail(sql, rows ? driver_error() : "it matched no row");
	}
	if (!step->autocommit && driver_commit() < 0)
		fail("COMMIT", driver_error());
}

static void remember_setup(const char *transaction)
{
	if (!(setups = realloc(setups, (setup_count + 1) * sizeof(*setups))))
		fail("a transaction", "out of memory");
	setups[setup_count++] = copy_or_fail(transaction);
}

static void run_transaction(const char *transaction, struct timing *timing)
{
	static struct timing uncounted;
	long index;

	if (stream_has_flag(transaction, NEW_SESSION))
		driver_disconnect();
	if (step->reconnect || stream_has_flag(transaction, NEW_SESSION))
		connect_or_fail();
	for (index = 0; index < setup_count; index++)
		run_captured(setups[index], &uncounted);
	if (transaction[0] == CAPTURED)
		run_captured(transaction, timing);
	else
		run_filled(transaction);
	if (step->reconnect && stream_has_flag(transaction, LASTING))
		remember_setup(transaction);
	if (step->reconnect)
		driver_disconnect();
}

static void sleep_until(double time)
{
	double left = time - now();

	for (; left >= 1; left--)
		sleep(1);
	if (left > 0)
		usleep(left * 1e6);
}

static void run_step(long number)
{
	double began = now(), deadline = began + step->seconds;
	long index;

	for (index = 0; index < step->wanted; index++) {
		const char *transaction = stream.transactions[(step->first + index) % stream.count];
		struct timing *timing = &timings[index];

		if ((transaction[0] == CAPTURED ? atol(transaction + 1) : index % step->clients) != number)
			continue;
		if (step->rate && step->seconds && timing->due >= step->seconds)
			break;
		if (step->rate)
			sleep_until(began = step->began + timing->due);
		run_transaction(transaction, timing);
		timing->took = now() - began;
		began += timing->took;
		timing->ended = stream_has_flag(transaction, UNCOUNTED) ? 0 : began;
		if (step->seconds && began >= deadline)
			break;
	}
	if (step->seconds && !step->sooner && index >= step->wanted)
		fail("a client ended early", "the stream ran out before the time did");
}

static void pass(int gate[2])
{
	char byte;

	if (read(gate[0], &byte, 1) != 1)
		exit(1);
}

static void arrive(void)
{
	if (write(gates.arrived[1], "", 1) != 1)
		exit(1);
}

void run_client(long number)
{
	close(gates.load[1]);
	close(gates.start[1]);
	close(gates.release[1]);
	if (!step->reconnect)
		connect_or_fail();
	for (;;) {
		arrive();
		pass(gates.start);
		run_step(number);
		arrive();
		/* Disconnecting is work too: keep it out of the window. */
		pass(gates.release);
		if (!step->kept)
			break;
		if (!step->reconnect)
			run_or_fail(&stream.publishing);
		arrive();
		pass(gates.load);
		if (stream_load(&stream, step->path))
			fail(step->path, "a client cannot read it");
	}
	if (!step->reconnect)
		driver_disconnect();
	exit(0);
}
