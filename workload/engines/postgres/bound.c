/*
 * A log has each value's text, but not its type. Mostly the server can tell the type from the
 * statement. Where it says that it cannot, the value at that place gets the type that its text
 * suggests, in that statement from then on.
 */
#define _GNU_SOURCE
#include "bound.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define VALUES_MAX 65535
#define TYPED_MAX 256		/* statements */
#define PREPARED_MAX 512	/* for each session; any more are parsed each time */

typedef unsigned long long hash_t;

static struct typed { hash_t statement; Oid *types; } typed[TYPED_MAX];
static struct { int count; hash_t *statements; } prepared[SESSIONS_MAX];
static const char *values[VALUES_MAX];
static int typed_count, value_count, has_learned;

static hash_t hash_of(const char *text)
{
	hash_t hash = 14695981039346656037ULL;	/* FNV-1a */

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * 1099511628211ULL;
	return hash;
}

/* The numbers are those of pg_type. */
static Oid type_of(const char *value)
{
	static const struct { const char *pattern; Oid type; } looks[] = {
		{ "[tf]", 16 },
		{ "[0-9][0-9][0-9][0-9]-??-??", 1082 },
		{ "[0-9][0-9][0-9][0-9]-??-?? ??:??:*", 1184 },
		{ "????????-????-????-????-????????????", 2950 },
	};
	unsigned int index;

	for (index = 0; value && index < sizeof(looks) / sizeof(*looks); index++)
		if (!fnmatch(looks[index].pattern, value, 0))
			return looks[index].type;
	if (!value || !*value || value[strspn(value, "-.0123456789")])
		return 25;
	return strchr(value, '.') ? 1700 : strlen(value) < 10 ? 23 : 20;
}

static struct typed *typed_as(hash_t statement)
{
	int index;

	for (index = 0; index < typed_count; index++)
		if (typed[index].statement == statement)
			return &typed[index];
	return NULL;
}

/* Returns the number, from 0, of the value with no type yet that the error is nearest to, or -1. */
static int value_at_fault(const PGresult *result, const char *sql, const struct typed *known)
{
	const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE), *text = sql, *mark;
	const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);
	long place = position ? atol(position) : 0, nearest = -1, least = 0;

	if (!state || !strstr("42725 42883 42804 42P18", state))
		return -1;
	if (!position)	/* Its message may name the value. */
		text = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	for (mark = text; (mark = strchr(mark, '$')); mark++) {
		long number = atol(mark + 1) - 1, distance = labs(mark - text - place);

		if (number < 0 || number >= value_count || (known && known->types[number]))
			continue;
		if (nearest < 0 || distance < least)
			nearest = number, least = distance;
	}
	return nearest;
}

static void learn_from(const PGresult *result, const char *sql, hash_t statement)
{
	struct typed *known = typed_as(statement);
	int number = value_at_fault(result, sql, known);

	if (number < 0 || (!known && typed_count == TYPED_MAX))
		return;
	if (!known) {
		if (!(typed[typed_count].types = calloc(VALUES_MAX, sizeof(Oid))))
			return;
		(known = &typed[typed_count++])->statement = statement;
	}
	known->types[number] = type_of(values[number]);
	has_learned = 1;
}

static PGresult *run(PGconn *connection, int session, const char *sql, int is_named)
{
	hash_t statement = hash_of(sql), **list = &prepared[session].statements;
	const struct typed *known = typed_as(statement);
	const Oid *types = known ? known->types : NULL;
	int index = 0, *count = &prepared[session].count;
	char name[24];

	if (is_named && !*list)
		*list = malloc(PREPARED_MAX * sizeof(**list));
	while (is_named && index < *count && (*list)[index] != statement)
		index++;
	if (!is_named || !*list || index == PREPARED_MAX)
		return PQexecParams(connection, sql, value_count, types, values, NULL, NULL, 0);
	sprintf(name, "bufferlab_%d", index);
	if (index == *count) {
		PGresult *result = PQprepare(connection, name, sql, value_count, types);

		if (PQresultStatus(result) != PGRES_COMMAND_OK)
			return result;
		PQclear(result);
		(*list)[(*count)++] = statement;
	}
	return PQexecPrepared(connection, name, value_count, values, NULL, NULL, 0);
}

PGresult *bound_execute(PGconn *connection, int session, const char *statement)
{
	char *sql = strdup(statement), *kind, *at;
	PGresult *result;

	if (!sql)
		return NULL;
	*(kind = strchr(sql, BOUND)) = '\0';
	value_count = 0;
	for (at = ++kind; (at = strchr(at, BOUND)) && value_count < VALUES_MAX; value_count++) {
		*at++ = '\0';
		values[value_count] = *at == BOUND_NULL ? NULL : at;
	}
	result = run(connection, session, sql, *kind == 'p');
	if (PQresultStatus(result) == PGRES_FATAL_ERROR)
		learn_from(result, sql, hash_of(sql));
	free(sql);
	return result;
}

void bound_forget(int session)
{
	prepared[session].count = 0;
}

int driver_has_learned(void)
{
	int has = has_learned;

	has_learned = 0;
	return has;
}
