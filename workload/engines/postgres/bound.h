/* Runs a log's statements with their bound values, as driver.h spells those. */
#ifndef BOUND_H
#define BOUND_H

#include <libpq-fe.h>

PGresult *bound_execute(PGconn *connection, int session, const char *statement);

/* That session no longer has its prepared statements. */
void bound_forget(int session);

#endif
