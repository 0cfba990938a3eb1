/* But for replaying logs, it uses only what the libpq of PostgreSQL 7.4 has. */
#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

static PGconn *connections[SESSIONS_MAX];
static int current;
static char last_state[6];
#define connection connections[current]

#ifdef DRIVER_REPLAYS_LOGS
#include "bound.h"

void driver_use(int session)
{
	current = session;
}

int driver_connect_as(const char *role)
{
	char option[160] = "-c role=", *end = option + strlen(option);
	const char *keys[] = { "user", "options", NULL }, *values[] = { "", "", NULL }, *letter;

	if (*role == 'l')
		values[0] = role + 1;
	if (*role == 's') {
		for (letter = role + 1; *letter && letter - role < 64; *end++ = *letter++)
			*end++ = '\\';
		values[1] = option;
	}
	bound_forget(current);
	connection = PQconnectdbParams(keys, values, 0);
	return PQstatus(connection) == CONNECTION_OK ? 0 : -1;
}

static PGresult *run(const char *sql)
{
	PGresult *result = strchr(sql, BOUND) ? bound_execute(connection, current, sql) :
						PQexec(connection, sql);
	const char *tag = result ? PQcmdStatus(result) : "";

	if (!strcmp(tag, "DISCARD ALL") || !strcmp(tag, "DEALLOCATE ALL"))
		bound_forget(current);
	return result;
}
#else
#define run(sql) PQexec(connection, sql)
#endif

int driver_connect(void)
{
	connection = PQconnectdb("");	/* verbs.sh has set its variables. */
	return PQstatus(connection) == CONNECTION_OK ? 0 : -1;
}

void driver_disconnect(void)
{
	PQfinish(connection);
}

int driver_begin(void)
{
	return driver_execute("BEGIN", NULL) < 0 ? -1 : 0;
}

int driver_commit(void)
{
	return driver_execute("COMMIT", NULL) < 0 ? -1 : 0;
}

long driver_execute(const char *sql, FILE *rows)
{
	PGresult *result = run(sql);
	const char *state = result ? PQresultErrorField(result, PG_DIAG_SQLSTATE) : NULL;
	long count = -1, row;
	int column;

	strncpy(last_state, state ? state : "08000", sizeof(last_state) - 1);
	if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_EMPTY_QUERY)
		count = atol(PQcmdTuples(result));
	if (PQresultStatus(result) == PGRES_TUPLES_OK)
		count = PQntuples(result);
	for (row = 0; rows && row < PQntuples(result); row++) {
		fputs("row", rows);
		for (column = 0; column < PQnfields(result); column++)
			fprintf(rows, "\t%s", PQgetvalue(result, row, column));
		fputc('\n', rows);
	}
	PQclear(result);
	return count;
}

const char *driver_error(void)
{
	return PQerrorMessage(connection);
}

const char *driver_error_code(void)
{
	return last_state;
}

int driver_may_retry(void)
{
	return !strncmp(last_state, "40", 2);
}
