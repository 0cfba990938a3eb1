/*
 * A stand-in for Oracle's client library. Like a bequeath connection, it forks a server that
 * inherits our descriptors, and takes over SIGCHLD. A query gives the three counters; a change
 * matches one row; a statement that names `absent` fails.
 */
#include <fcntl.h>
#include <oci.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const names[] = {
	"db block gets from cache", "consistent gets from cache", "physical reads cache"
};
static char *outputs[2];
static int is_query, fails, fetched, queries, to_server;

sword OCIEnvCreate(OCIEnv **environment, ub4 mode, void *context, void *(*get)(void *, size_t),
		   void *(*grow)(void *, void *, size_t), void (*drop)(void *, void *),
		   size_t extra, void **memory)
{
	return OCI_SUCCESS;
}

sword OCIHandleAlloc(const void *parent, void **handle, ub4 type, size_t extra, void **memory)
{
	*handle = outputs;
	return OCI_SUCCESS;
}

sword OCIHandleFree(void *handle, ub4 type)
{
	return OCI_SUCCESS;
}

sword OCIErrorGet(void *handle, ub4 record, OraText *state, sb4 *code, OraText *text, ub4 size,
		  ub4 type)
{
	strcpy((char *)text, "ORA-00942: a stand-in has no such table");
	return OCI_SUCCESS;
}

sword OCILogon(OCIEnv *environment, OCIError *errors, OCISvcCtx **service, const OraText *user,
	       ub4 user_size, const OraText *password, ub4 password_size, const OraText *name,
	       ub4 name_size)
{
	int ends[2];

	if (pipe(ends))
		return OCI_ERROR;
	signal(SIGCHLD, SIG_IGN);
	if (!fork()) {
		dup2(ends[0], 0);
		close(ends[1]);
		execlp("cat", "cat", (char *)NULL);
		_exit(1);
	}
	close(ends[0]);
	to_server = ends[1];
	return OCI_SUCCESS;
}

sword OCILogoff(OCISvcCtx *service, OCIError *errors)
{
	return close(to_server);
}

sword OCITransCommit(OCISvcCtx *service, OCIError *errors, ub4 flags)
{
	return OCI_SUCCESS;
}

sword OCIAttrGet(const void *handle, ub4 type, void *value, ub4 *size, ub4 which, OCIError *errors)
{
	if (which == OCI_ATTR_STMT_TYPE)
		*(ub2 *)value = is_query ? OCI_STMT_SELECT : 0;
	else
		*(ub4 *)value = which == OCI_ATTR_PARAM_COUNT ? 2 : 1;
	return OCI_SUCCESS;
}

sword OCIAttrSet(void *handle, ub4 type, void *value, ub4 size, ub4 which, OCIError *errors)
{
	return OCI_SUCCESS;
}

sword OCIStmtPrepare(OCIStmt *statement, OCIError *errors, const OraText *sql, ub4 size,
		     ub4 language, ub4 mode)
{
	is_query = !strncmp((const char *)sql, "SELECT", 6);
	fails = strstr((const char *)sql, "absent") != NULL;
	return OCI_SUCCESS;
}

sword OCIStmtExecute(OCISvcCtx *service, OCIStmt *statement, OCIError *errors, ub4 times,
		     ub4 offset, const OCISnapshot *in, OCISnapshot *out, ub4 mode)
{
	fetched = 0;
	queries += is_query;
	return fails || times != (ub4)!is_query ? OCI_ERROR : OCI_SUCCESS;
}

sword OCIDefineByPos(OCIStmt *statement, OCIDefine **definition, OCIError *errors, ub4 position,
		     void *value, sb4 size, ub2 type, void *indicator, ub2 *length, ub2 *code,
		     ub4 mode)
{
	outputs[position - 1] = value;
	return OCI_SUCCESS;
}

sword OCIStmtFetch(OCIStmt *statement, OCIError *errors, ub4 count, ub2 direction, ub4 mode)
{
	if (fetched == 3)
		return OCI_NO_DATA;
	strcpy(outputs[0], names[fetched++]);
	sprintf(outputs[1], "%d", 100 * queries);
	return OCI_SUCCESS;
}
