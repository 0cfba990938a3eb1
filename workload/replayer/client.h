/*
 * The replayer's own clients: one process each, with its connections and a pipe of lines.
 *
 *   INDEX QUERIES DUE KIND\tVALUE...   a transaction of the script, where KIND is a digit
 *   INDEX QUERIES DUE =FLAGS\tSQL      one as it was captured, with its own BEGIN and COMMIT
 *   INDEX QUERIES DUE =FLAGS SESSION[ CLIENT:INDEX]...\tSQL
 *                                      one of a log: on that connection of this client's, from 1,
 *                                      and after those transactions of other clients
 *   .                                  the step has no more for this client
 *
 * DUE is in microseconds since the step began, and counts only if that has a rate.
 * A script's statement that fails or finds no row ends the client. A captured one may find no row,
 * and a captured transaction that fails is rolled back and noted.
 */
#ifndef CLIENT_H
#define CLIENT_H

#define CAPTURED '='
#define CAPTURED_NEWLINE '\036'
#define CAPTURED_SEPARATOR '\037'
#define NEW_SESSION 'n'		/* it opens its connection, and the role comes before its SQL */
#define ENDS_SESSION 'e'	/* it closes that */
#define LASTING 'l'		/* it sets something for the rest of the session */
#define UNCOUNTED 'u'		/* it only prepares the client */

/* Runs the steps that it is given, and never returns. */
void run_client(int number, int lines);

/* Runs one transaction of the script, on this process's connection. Exits if it fails. */
void run_filled(const char *transaction, int number);

#endif
