#include <mysql.h>
#include <mysqld_error.h>
#include <stdlib.h>

#include "driver.h"

static MYSQL *connections[SESSIONS_MAX];
static int current;
#define connection connections[current]

void driver_use(int session)
{
	current = session;
}

/* A dump has no accounts, and an account has no settings of its own. */
int driver_connect_as(const char *role)
{
	(void)role;
	return driver_connect();
}

/* Its logs have the values in the statements. */
int driver_has_learned(void)
{
	return 0;
}

int driver_connect(void)
{
	connection = mysql_init(NULL);
	/* CLIENT_FOUND_ROWS: an UPDATE that leaves a value as it was still counts its row. */
	return connection && mysql_real_connect(connection, NULL, "root", NULL,
						getenv("LAB_DATABASE"), 0, "/tmp/mariadb.sock",
						CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS) ? 0 : -1;
}

void driver_disconnect(void)
{
	mysql_close(connection);
}

int driver_begin(void)
{
	return mysql_query(connection, "BEGIN") ? -1 : 0;
}

int driver_commit(void)
{
	return mysql_query(connection, "COMMIT") ? -1 : 0;
}

long driver_execute(const char *sql, FILE *rows)
{
	MYSQL_RES *result;
	MYSQL_ROW row;
	unsigned int column;
	long count;

	if (mysql_query(connection, sql))
		return -1;
	result = mysql_store_result(connection);
	if (!result)
		return mysql_field_count(connection) ? -1 : (long)mysql_affected_rows(connection);
	count = mysql_num_rows(result);
	while (rows && (row = mysql_fetch_row(result))) {
		fputs("row", rows);
		for (column = 0; column < mysql_num_fields(result); column++)
			fprintf(rows, "\t%s", row[column] ? row[column] : "");
		fputc('\n', rows);
	}
	mysql_free_result(result);
	while (mysql_more_results(connection)) {	/* as after a CALL */
		if (mysql_next_result(connection))
			return -1;
		mysql_free_result(mysql_store_result(connection));
	}
	return count;
}

const char *driver_error(void)
{
	return connection ? mysql_error(connection) : "out of memory";
}

const char *driver_error_code(void)
{
	static char code[8];

	sprintf(code, "%u", mysql_errno(connection) % 100000);
	return code;
}

int driver_may_retry(void)
{
	return mysql_errno(connection) == ER_LOCK_DEADLOCK ||
	       mysql_errno(connection) == ER_LOCK_WAIT_TIMEOUT;
}
