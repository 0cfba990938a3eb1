#define _GNU_SOURCE
#include "client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "step.h"

struct outcome {
	int retries, failed_at;
	char code[8];
};

/* With a connection for each transaction, what each must run first. */
static char **setups;
static long setup_count;

static void fail(const char *what, const char *why)
{
	sprintf(step->complaint, "%.250s: %.300s\n", what, why);
	exit(1);
}

static void connect_or_fail(void)
{
	if (driver_connect())
		fail("cannot connect (is the database started?)", driver_error());
}

static void run_or_fail(const char *sql)
{
	if (*sql && driver_execute(sql, NULL) < 0)
		fail(sql, driver_error());
}

static char *copy_or_fail(const char *text)
{
	char *copy = strdup(text);

	if (!copy)
		fail("a transaction", "out of memory");
	return copy;
}

static int has_flag(const char *transaction, char flag)
{
	return transaction[0] == CAPTURED && memchr(transaction, flag, strcspn(transaction, "\t"));
}

/* Returns the number of the statement that failed, from 1, or 0 if none did. */
static int try_captured(char *statements)
{
	char *sql = strtok(statements, CAPTURED_SEPARATOR), *newline;
	int number;

	for (number = 1; sql; number++, sql = strtok(NULL, CAPTURED_SEPARATOR)) {
		for (newline = sql; (newline = strchr(newline, CAPTURED_NEWLINE));)
			*newline = '\n';
		if (driver_execute(sql, NULL) < 0)
			return number;
	}
	return 0;
}

static void run_captured(const char *transaction, struct outcome *outcome)
{
	const struct statements *recovery = &step->script.recovery;
	int again, index;

	do {
		char *copy = copy_or_fail(strchr(transaction, '\t') + 1);

		outcome->failed_at = try_captured(copy);
		free(copy);
		if (!outcome->failed_at)
			return;
		again = driver_may_retry() && outcome->retries + 1 < TRIES_MAX;
		outcome->retries += again;
		strcpy(outcome->code, driver_error_code());
		for (index = 0; index < recovery->count; index++)
			run_or_fail(SQL_OF(&step->script, recovery, index));
	} while (again);
}

void run_filled(const char *transaction)
{
	unsigned int kind = transaction[0] - '0';
	const struct statements *statements = &step->script.kinds[kind % KINDS];
	int index;

	if (kind >= KINDS || !statements->count)
		fail(transaction, "the script has no such transaction");
	if (!step->autocommit && driver_begin() < 0)
		fail("BEGIN", driver_error());
	for (index = 0; index < statements->count; index++) {
		const char *sql = script_fill(SQL_OF(&step->script, statements, index), transaction);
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

static void run_transaction(const char *transaction, struct outcome *outcome)
{
	static struct outcome uncounted;
	long index;

	if (has_flag(transaction, NEW_SESSION))
		driver_disconnect();
	if (step->reconnect || has_flag(transaction, NEW_SESSION))
		connect_or_fail();
	for (index = 0; index < setup_count; index++)
		run_captured(setups[index], &uncounted);
	if (transaction[0] == CAPTURED)
		run_captured(transaction, outcome);
	else
		run_filled(transaction);
	if (step->reconnect && has_flag(transaction, LASTING))
		remember_setup(transaction);
	if (step->reconnect)
		driver_disconnect();
}

static void run_step(FILE *lines)
{
	static char *line;
	static size_t size;
	ssize_t length;

	/* A step that was stopped may end with half a line. */
	while ((length = getline(&line, &size, lines)) > 0 && line[0] != '.' && step->is_running) {
		struct outcome outcome = { 0, 0, "" };
		char *rest;
		int index = strtol(line, &rest, 10), queries = strtol(rest, &rest, 10);
		double began = step_next(strtoll(rest, &rest, 10) / 1e6);

		if (!began)
			return;
		line[length - 1] = '\0';
		step_sleep_until(began);
		run_transaction(++rest, &outcome);
		if (!has_flag(rest, UNCOUNTED))
			step_note(began, index, queries, outcome.retries, outcome.failed_at, outcome.code);
	}
}

void run_client(int lines)
{
	if (!step->reconnect)
		connect_or_fail();
	for (;;) {
		/* A new one for each step, so that no line of a stopped step is left in its buffer. */
		FILE *file = fdopen(dup(lines), "r");

		if (!file)
			fail("a client", "out of memory or descriptors");
		step_end(1);
		if (!step->reconnect)
			run_or_fail(step_publishing());
		if (!step_begin(1))
			break;
		run_step(file);
		fclose(file);
	}
	if (!step->reconnect)
		driver_disconnect();
	exit(0);
}
