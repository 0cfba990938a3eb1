#define _GNU_SOURCE
#include "client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "order.h"
#include "step.h"

static char is_open[SESSIONS_MAX];
static int highest_session;

/* With a connection for each transaction, what each must run first. */
static char **setups;
static long setup_count;

static void fail(const char *what, const char *why)
{
	sprintf(step->complaint, "%.250s: %.300s\n", what, why);
	exit(1);
}

static void open_session(int session, const char *role)
{
	driver_use(session);
	if (driver_connect_as(role))
		fail("cannot connect (is the database started?)", driver_error());
	is_open[session] = 1;
	if (session > highest_session)
		highest_session = session;
}

static void close_session(int session)
{
	driver_use(session);
	if (is_open[session])
		driver_disconnect();
	is_open[session] = 0;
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

/* Cuts off the first of the statements, and returns the others or NULL. */
static char *cut(char *statements)
{
	char *rest = strchr(statements, CAPTURED_SEPARATOR), *newline;

	if (rest)
		*rest++ = '\0';
	for (newline = statements; (newline = strchr(newline, CAPTURED_NEWLINE));)
		*newline = '\n';
	return rest;
}

/* Returns the number of the statement that failed, from 1, or 0 if none did. */
static int try_captured(char *sql, struct result *result, int is_timed)
{
	int number;

	result->writes = result->misses = 0;
	for (number = 1; sql; number++) {
		char *rest = cut(sql);
		double began = is_timed ? step_statement_begins() : 0;
		long rows = driver_execute(sql, NULL);

		step_note_statement(began, result->index, number, rows);
		if (rows < 0)
			return number;
		if (!strncasecmp(sql, "UPDATE", 6) || !strncasecmp(sql, "DELETE", 6)) {
			result->writes++;
			result->misses += !rows;
		}
		sql = rest;
	}
	return 0;
}

static void run_captured(const char *statements, struct result *result, int is_timed)
{
	const struct statements *recovery = &step->script.recovery;
	int again, index;

	do {
		char *copy = copy_or_fail(statements);

		result->failed_at = try_captured(copy, result, is_timed);
		free(copy);
		if (!result->failed_at)
			return;
		again = driver_may_retry() && result->retries + 1 < TRIES_MAX;
		result->retries += again;
		again |= driver_has_learned();
		strcpy(result->code, driver_error_code());
		for (index = 0; index < recovery->count; index++)
			run_or_fail(SQL_OF(&step->script, recovery, index));
	} while (again);
}

/* Its BEGIN has the place 1, and its COMMIT the last. */
void run_filled(const char *transaction, int number)
{
	unsigned int kind = transaction[0] - '0';
	const struct statements *statements = &step->script.kinds[kind % KINDS];
	double began = step_statement_begins();
	int index;

	if (kind >= KINDS || !statements->count)
		fail(transaction, "the script has no such transaction");
	if (!step->autocommit && driver_begin() < 0)
		fail("BEGIN", driver_error());
	step_note_statement(began, number, 1, 0);
	for (index = 0; index < statements->count; index++) {
		const char *sql = script_fill(SQL_OF(&step->script, statements, index), transaction);
		long rows;

		if (!sql)
			fail(transaction, "its values do not fit its statement");
		began = step_statement_begins();
		rows = driver_execute(sql, NULL);
		step_note_statement(began, number, index + 2, rows);
		if (rows <= 0)
			fail(sql, rows ? driver_error() : "it matched no row");
	}
	began = step_statement_begins();
	if (!step->autocommit && driver_commit() < 0)
		fail("COMMIT", driver_error());
	step_note_statement(began, number, index + 2, 0);
}

static void remember_setup(const char *statements)
{
	if (!(setups = realloc(setups, (setup_count + 1) * sizeof(*setups))))
		fail("a transaction", "out of memory");
	setups[setup_count++] = copy_or_fail(statements);
}

static void run_transaction(char *transaction, int session, struct result *result)
{
	static struct result uncounted;
	char *statements = transaction + strcspn(transaction, "\t") + 1, *role = statements;
	long index;

	if (has_flag(transaction, NEW_SESSION)) {
		statements = cut(role);
		close_session(0);
		open_session(session, role);
	} else if (step->reconnect) {
		open_session(0, "");
	}
	driver_use(session);
	for (index = 0; index < setup_count; index++)
		run_captured(setups[index], &uncounted, 0);
	if (transaction[0] == CAPTURED)
		run_captured(statements, result, !has_flag(transaction, UNCOUNTED));
	else
		run_filled(transaction, result->index);
	if (step->reconnect && has_flag(transaction, LASTING))
		remember_setup(statements);
	if (step->reconnect)
		close_session(0);
}

static void run_step(int client, FILE *lines)
{
	static char *line;
	static size_t size;
	ssize_t length;

	/* A step that was stopped may end with half a line. */
	while ((length = getline(&line, &size, lines)) > 0 && line[0] != '.' && step->is_running) {
		struct result result;
		char *transaction, *waits;
		int session = 0;
		double began;

		memset(&result, 0, sizeof(result));
		result.index = strtol(line, &transaction, 10);
		result.queries = strtol(transaction, &transaction, 10);
		if (!(began = step_next(strtoll(transaction, &transaction, 10) / 1e6)))
			return;
		line[length - 1] = '\0';
		step_sleep_until(began);
		transaction++;
		waits = transaction + strcspn(transaction, " \t");
		if (*transaction == CAPTURED && *waits == ' ') {
			session = strtol(waits, &waits, 10);
			result.waited = order_await(waits);
		}
		began = step_start(has_flag(transaction, UNCOUNTED) ? 0 : began);
		run_transaction(transaction, session, &result);
		if (session)
			order_done(client, result.index);
		if (!has_flag(transaction, UNCOUNTED))
			step_note_result(began, &result);
		if (has_flag(transaction, ENDS_SESSION))
			close_session(session);
	}
}

void run_client(int number, int lines)
{
	int session;

	if (!step->reconnect)
		open_session(0, "");
	for (;;) {
		/* A new one for each step, so that no line of a stopped step is left in its buffer. */
		FILE *file = fdopen(dup(lines), "r");

		if (!file)
			fail("a client", "out of memory or descriptors");
		step_end(1);
		for (session = 0; session <= highest_session; session++) {
			driver_use(session);
			if (is_open[session])
				run_or_fail(step_publishing());
		}
		if (!step_begin(1))
			break;
		run_step(number, file);
		fclose(file);
	}
	for (session = 0; session <= highest_session; session++)
		close_session(session);
	exit(0);
}
