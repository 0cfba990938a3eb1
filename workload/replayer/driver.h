/* What the replayer needs of an engine's client library. */
#ifndef DRIVER_H
#define DRIVER_H

#include <stdio.h>

/* Returns 0, or -1 with the cause in driver_error(). */
int driver_connect(void);
void driver_disconnect(void);

/* Each returns -1 on failure. */
int driver_begin(void);
int driver_commit(void);

/*
 * Returns how many rows the statement gave or matched, or -1.
 * If rows is not NULL, each row goes there as "row", then a tab before each value.
 */
long driver_execute(const char *sql, FILE *rows);

const char *driver_error(void);

/* That error's SQLSTATE or number, in at most five characters. Unlike its text, it quotes nothing. */
const char *driver_error_code(void);

/* Whether that error was a deadlock or the like, which the same transaction may not meet again. */
int driver_may_retry(void);

#ifdef DRIVER_REPLAYS_LOGS
/*
 * A statement of a log may have its bound values after it: BOUND, then 'p' if it was prepared by
 * name or else 'u', then BOUND before each value.
 */
#define BOUND '\035'
#define BOUND_NULL '\034'
#define SESSIONS_MAX 1024

/* Has all other calls use that connection. At first they use 0. */
void driver_use(int session);

/* The role is empty for the lab's own, or a name after 'l' to log in as, or after 's' to become. */
int driver_connect_as(const char *role);

/* Whether that error has shown the driver a value's type, so that the statement may now run. */
int driver_has_learned(void);
#else
#define SESSIONS_MAX 1
#define driver_use(session) ((void)(session))
#define driver_connect_as(role) ((void)(role), driver_connect())
#define driver_has_learned() 0
#endif

#endif
