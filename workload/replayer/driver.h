/* What the replayer needs of an engine's client library. One connection a process. */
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

#endif
