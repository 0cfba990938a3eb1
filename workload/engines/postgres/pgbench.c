/*
 * Preloaded into pgbench, so that its clients run the lab's steps on connections that they keep.
 *
 * The host begins each SQL command of a script with a comment that holds a letter and a number, and
 * adds one command at each end. Those two never reach the server. The first stays busy until the
 * client's next transaction is due, and the last notes the result.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libpq-fe.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "step.h"

#define BEGINS 'b'
#define ENDS 'e'
#define QUERY 'q'	/* any other letter begins or ends a transaction */
#define CLIENTS_MAX 128
#define NAME_MAX_LENGTH 32

#define REAL(name) ({ \
	static __typeof__(name) *found; \
	found ? found : (found = dlsym(RTLD_NEXT, #name)); \
})

struct client {
	PGconn *connection;
	double began;		/* of its transaction, or 0 if it has none */
	double sent;		/* its statement, or 0 if that is not timed */
	int is_waiting;		/* in the first command */
	int own_results;	/* 2 before the answer to one of those two, and 1 before its end */
	int statement, queries, retries;
};

struct prepared {
	struct prepared *next;
	char name[NAME_MAX_LENGTH], tag[NAME_MAX_LENGTH];
};

static __thread struct client clients[CLIENTS_MAX];
static __thread int client_count;
static __thread struct prepared *all_prepared;

static struct client *client_of(const PGconn *connection)
{
	static __thread int last;

	if (last >= client_count || clients[last].connection != connection)
		for (last = 0; last < client_count && clients[last].connection != connection;)
			last++;
	return last < client_count ? &clients[last] : NULL;
}

static void note(struct client *client, int failed_at, const char *code)
{
	if (client->began && !step->is_last)
		step_note(client->began, 0, client->queries, client->retries, failed_at, code);
	client->began = client->retries = 0;
}

/* Returns whether the command is one of the two that the host added. */
static int is_ours(PGconn *connection, const char *sql)
{
	struct client *client = client_of(connection);
	char letter = strncmp(sql, "/*", 2) ? 0 : sql[2];

	if (!client && letter != BEGINS)
		return 0;
	step_join();
	if (!client) {
		client = memset(&clients[client_count++], 0, sizeof(*client));
		client->connection = connection;
	}
	if (letter == BEGINS) {
		client->is_waiting = !client->began;	/* Otherwise this is a retry. */
		client->queries = 0;
		if (client->is_waiting)
			client->began = step_next(-1);
	} else if (letter == ENDS) {
		note(client, 0, "");
	} else {
		client->statement = letter ? atoi(sql + 3) : 0;
		client->queries += letter == QUERY;
		client->sent = client->statement && client->began ? step_statement_begins() : 0;
		return 0;
	}
	client->own_results = 2;
	return 1;
}

static int is_due(const struct client *client)
{
	return step->is_last || (client->began && (!step->rate || client->began <= step_now()));
}

int PQsendQuery(PGconn *connection, const char *sql)
{
	return is_ours(connection, sql) || REAL(PQsendQuery)(connection, sql);
}

int PQsendQueryParams(PGconn *connection, const char *sql, int count, const Oid *types,
		      const char *const *values, const int *lengths, const int *formats, int form)
{
	return is_ours(connection, sql) ||
	       REAL(PQsendQueryParams)(connection, sql, count, types, values, lengths, formats, form);
}

static struct prepared *prepared_as(const char *name)
{
	struct prepared *each = all_prepared;

	while (each && strcmp(each->name, name))
		each = each->next;
	return each;
}

PGresult *PQprepare(PGconn *connection, const char *name, const char *sql, int count,
		    const Oid *types)
{
	struct prepared *known = prepared_as(name);

	if (!known && (known = calloc(1, sizeof(*known)))) {
		strncpy(known->name, name, NAME_MAX_LENGTH - 1);
		strncpy(known->tag, sql, NAME_MAX_LENGTH - 1);
		known->next = all_prepared;
		all_prepared = known;
	}
	if (!strncmp(sql, "/*", 2) && (sql[2] == BEGINS || sql[2] == ENDS))
		return PQmakeEmptyPGresult(connection, PGRES_COMMAND_OK);
	return REAL(PQprepare)(connection, name, sql, count, types);
}

int PQsendQueryPrepared(PGconn *connection, const char *name, int count, const char *const *values,
			const int *lengths, const int *formats, int form)
{
	struct prepared *known = prepared_as(name);

	return is_ours(connection, known ? known->tag : "") ||
	       REAL(PQsendQueryPrepared)(connection, name, count, values, lengths, formats, form);
}

int PQisBusy(PGconn *connection)
{
	struct client *client = client_of(connection);

	if (!client || !client->own_results)
		return REAL(PQisBusy)(connection);
	if (client->is_waiting && is_due(client)) {
		client->is_waiting = 0;
		client->began = step_start(client->began);
	}
	return client->is_waiting;
}

/* pgbench tries again after these two errors. After any other it would go on without the client. */
static void see_error(struct client *client, const PGresult *result)
{
	const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	int may_retry = code && (!strcmp(code, "40001") || !strcmp(code, "40P01"));

	if (may_retry && client->retries + 1 < TRIES_MAX)
		client->retries++;
	else
		note(client, client->statement ? client->statement : -1, code ? code : "08000");
	if (!may_retry && !step->is_last) {
		fputs(PQresultErrorMessage(result), stderr);
		exit(1);
	}
}

PGresult *PQgetResult(PGconn *connection)
{
	struct client *client = client_of(connection);
	PGresult *result;
	int has_failed;

	if (client && client->own_results)
		return --client->own_results ? PQmakeEmptyPGresult(connection, PGRES_COMMAND_OK) : NULL;
	result = REAL(PQgetResult)(connection);
	if (!client || !result)
		return result;
	has_failed = PQresultStatus(result) == PGRES_FATAL_ERROR;
	if (client->sent)
		step_note_statement(client->sent, 0, client->statement, has_failed ? -1 : atoi(PQcmdTuples(result)));
	client->sent = 0;
	if (has_failed)
		see_error(client, result);
	return result;
}

void PQfinish(PGconn *connection)
{
	struct client *client = client_of(connection);

	if (client && client->began && !step->is_last)
		exit(1);	/* pgbench has given it up, and said why. */
	if (client)
		*client = clients[--client_count];
	REAL(PQfinish)(connection);
}

static void await_next_step(void)
{
	int index;

	step_end(client_count);
	for (index = 0; index < client_count; index++) {
		clients[index].own_results = 0;	/* PQexec too calls the functions above. */
		PQclear(PQexec(clients[index].connection, step_publishing()));
		clients[index].own_results = 2;
	}
	if (!step_begin(client_count))
		raise(SIGALRM);	/* As when its own time is up. */
	for (index = 0; index < client_count; index++)
		clients[index].began = step_next(-1);
}

/* Shows each waiting client that is due as readable. Returns the next time at which one is, or 0. */
static double wake_clients(struct pollfd *files, nfds_t count, int *woken)
{
	double next = 0;
	int index;
	nfds_t file;

	for (index = 0; index < client_count; index++) {
		const struct client *client = &clients[index];

		if (client->is_waiting && is_due(client)) {
			for (file = 0; file < count; file++)
				if (files[file].fd == PQsocket(client->connection) && !files[file].revents) {
					files[file].revents = POLLIN;
					++*woken;
				}
		} else if (client->is_waiting && client->began && (!next || client->began < next)) {
			next = client->began;
		}
	}
	return next;
}

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *limit, const sigset_t *mask)
{
	struct timespec sooner;
	int index, resting = 0, woken = 0;
	double left, next;
	nfds_t file;

	for (index = 0; index < client_count; index++)
		resting += clients[index].is_waiting && !clients[index].began;
	if (resting && resting == client_count && !step->is_last)
		await_next_step();
	for (file = 0; file < count; file++)
		files[file].revents = 0;
	next = wake_clients(files, count, &woken);
	if (woken)
		return woken;
	left = next ? next - step_now() + 1e-6 : 0;
	if (next && (!limit || left < limit->tv_sec + limit->tv_nsec / 1e9)) {
		sooner.tv_sec = left > 0 ? left : 0;
		sooner.tv_nsec = left > 0 ? (left - sooner.tv_sec) * 1e9 : 0;
		limit = &sooner;
	}
	if ((woken = REAL(ppoll)(files, count, limit, mask)) >= 0)
		wake_clients(files, count, &woken);
	return woken;
}
