/*
 * OCI, over a bequeath connection: the library forks a server process for each session, so
 * there is no listener. That process is our child, and inherits our user and our descriptors.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <grp.h>
#include <oci.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"

#define ORACLE_ID 71 /* As in verbs.sh. */
#define COLUMNS_MAX 16
#define VALUE_MAX 256
#define DESCRIPTORS_MAX 256

static OCIEnv *environment;
static OCIError *errors;
static OCISvcCtx *service;
static int in_transaction;
static char message[1024];

static int complain(const char *why)
{
	strcpy(message, why);
	return -1;
}

/* Returns 0, or -1 after noting the cause. */
static int check(sword status)
{
	sb4 code;

	if (status == OCI_SUCCESS || status == OCI_SUCCESS_WITH_INFO)
		return 0;
	if (OCIErrorGet(errors, 1, NULL, &code, (OraText *)message, sizeof(message),
			OCI_HTYPE_ERROR) != OCI_SUCCESS)
		sprintf(message, "OCI returned %d, with no message", (int)status);
	return -1;
}

static int prepare_process(void)
{
	dvoid *handle;
	int fd;

	/* The replayer signals by closing pipes, so no server may hold one open. */
	for (fd = 3; fd < DESCRIPTORS_MAX; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	/* The server is not set-user-ID, which would hide LD_LIBRARY_PATH from it. */
	if (getuid() == 0 && (setgroups(0, NULL) || setgid(ORACLE_ID) || setuid(ORACLE_ID)))
		return complain("cannot become the user oracle");
	if (OCIEnvCreate(&environment, OCI_DEFAULT, NULL, NULL, NULL, NULL, 0, NULL) ||
	    OCIHandleAlloc(environment, &handle, OCI_HTYPE_ERROR, 0, NULL))
		return complain("OCI did not start; is ORACLE_HOME set, and readable?");
	errors = handle;
	return 0;
}

int driver_connect(void)
{
	struct sigaction ours;
	int result;

	/* OCI forks, and may put in its own handler; ours is how a client's death is noticed. */
	sigaction(SIGCHLD, NULL, &ours);
	signal(SIGCHLD, SIG_DFL);
	result = errors ? 0 : prepare_process();
	if (!result)
		result = check(OCILogon(environment, errors, &service, (const OraText *)"lab", 3,
					(const OraText *)"lab", 3, (const OraText *)"", 0));
	sigaction(SIGCHLD, &ours, NULL);
	return result;
}

void driver_disconnect(void)
{
	OCILogoff(service, errors);
	/* Without OCI's handler, each ended server would stay a zombie. */
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
}

/* Oracle has no BEGIN: the first change starts a transaction. */
int driver_begin(void)
{
	in_transaction = 1;
	return 0;
}

int driver_commit(void)
{
	in_transaction = 0;
	return check(OCITransCommit(service, errors, OCI_DEFAULT));
}

static long run_query(OCIStmt *statement, FILE *rows)
{
	static char values[COLUMNS_MAX][VALUE_MAX];
	static sb2 indicators[COLUMNS_MAX];
	ub4 prefetch = 16, columns, column;
	long count;
	sword status;

	/* Prefetched, the rows and their end come in one round trip. */
	if (check(OCIAttrSet(statement, OCI_HTYPE_STMT, &prefetch, 0, OCI_ATTR_PREFETCH_ROWS, errors)) ||
	    check(OCIStmtExecute(service, statement, errors, 0, 0, NULL, NULL, OCI_DEFAULT)) ||
	    check(OCIAttrGet(statement, OCI_HTYPE_STMT, &columns, NULL, OCI_ATTR_PARAM_COUNT, errors)))
		return -1;
	if (columns > COLUMNS_MAX)
		return complain("the query has too many columns");
	for (column = 0; column < columns; column++) {
		OCIDefine *definition = NULL;

		if (check(OCIDefineByPos(statement, &definition, errors, column + 1, values[column],
					 VALUE_MAX, SQLT_STR, &indicators[column], NULL, NULL,
					 OCI_DEFAULT)))
			return -1;
	}
	for (count = 0;; count++) {
		status = OCIStmtFetch(statement, errors, 1, OCI_FETCH_NEXT, OCI_DEFAULT);
		if (status == OCI_NO_DATA)
			return count;
		if (check(status))
			return -1;
		if (!rows)
			continue;
		fputs("row", rows);
		for (column = 0; column < columns; column++)
			fprintf(rows, "\t%s", indicators[column] == -1 ? "" : values[column]);
		fputc('\n', rows);
	}
}

static long run_change(OCIStmt *statement)
{
	ub4 mode = in_transaction ? OCI_DEFAULT : OCI_COMMIT_ON_SUCCESS, count;

	if (check(OCIStmtExecute(service, statement, errors, 1, 0, NULL, NULL, mode)) ||
	    check(OCIAttrGet(statement, OCI_HTYPE_STMT, &count, NULL, OCI_ATTR_ROW_COUNT, errors)))
		return -1;
	return count;
}

long driver_execute(const char *sql, FILE *rows)
{
	dvoid *statement;
	long count = -1;
	ub2 type;

	if (OCIHandleAlloc(environment, &statement, OCI_HTYPE_STMT, 0, NULL))
		return complain("out of memory");
	if (!check(OCIStmtPrepare(statement, errors, (const OraText *)sql, strlen(sql),
				  OCI_NTV_SYNTAX, OCI_DEFAULT)) &&
	    !check(OCIAttrGet(statement, OCI_HTYPE_STMT, &type, NULL, OCI_ATTR_STMT_TYPE, errors)))
		count = type == OCI_STMT_SELECT ? run_query(statement, rows) : run_change(statement);
	OCIHandleFree(statement, OCI_HTYPE_STMT);
	return count;
}

const char *driver_error(void)
{
	return message;
}

const char *driver_error_code(void)
{
	return "";	/* It runs no captured transaction. */
}

int driver_may_retry(void)
{
	return 0;
}
