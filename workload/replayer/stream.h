/*
 * A stream file, as the host writes it. Fields are separated by tabs.
 *
 *   statement KIND SQL   the next statement of transaction KIND; $1 to $9 stand for values
 *   counters SQL         a query for the engine's counters
 *   unsettled SQL        a query that gives a row while the engine still owes counts
 *   publishing SQL       what a client that stays connected runs, so that it owes none
 *   recovery SQL         what a client runs after a captured transaction has failed
 *   KIND VALUE...        one transaction, where KIND is a digit
 *   =CLIENTFLAGS SQL     one transaction as it was captured, with its own BEGIN and COMMIT.
 *                        The client's number is followed by any of the letters below
 */
#ifndef STREAM_H
#define STREAM_H

#define CAPTURED '='
#define CAPTURED_NEWLINE '\036'
#define CAPTURED_SEPARATOR "\037"
#define NEW_SESSION 'n'		/* it runs on a new connection */
#define LASTING 'l'		/* it sets something for the rest of the session */
#define UNCOUNTED 'u'		/* it only prepares the client */
#define KINDS 10
#define STATEMENTS_MAX 8

struct statements {
	char *sql[STATEMENTS_MAX];
	int count;
};

struct stream {
	struct statements kinds[KINDS];
	struct statements counters;
	struct statements unsettled;
	struct statements publishing;
	struct statements recovery;
	char *text;
	char **transactions;
	long count;
};

/* Replaces what the stream held, which at first is all zeros. Returns 0, or -1 after saying why. */
int stream_load(struct stream *stream, const char *path);

int stream_has_flag(const char *transaction, char flag);

/* The statement with a transaction's values in place, until the next call; NULL if it cannot be made. */
const char *stream_fill(const char *sql, const char *transaction);

#endif
