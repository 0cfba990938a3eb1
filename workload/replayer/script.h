/*
 * A step's script, as the host writes it. Each line has a word, a tab, and SQL.
 *
 *   statement KIND   the next statement of transaction KIND, a digit; $1 to $9 stand for values
 *   counters         a query for the engine's counters, before and after the step
 *   activity         a query for what the server does in the background, run every second
 *   others           a query with a row for each connection, which owes counts until it is gone
 *   publishing       what a client that stays connected runs, so that it owes none
 *   recovery         what a client runs after a captured transaction has failed
 *   program          no SQL, but a shell's command: its clients take the place of ours
 *   during           another command, which runs beside the clients. The step waits for its end
 */
#ifndef SCRIPT_H
#define SCRIPT_H

#define KINDS 10
#define STATEMENTS_MAX 8
#define SCRIPT_MAX 65536

/* Places in the script's text, so that they hold wherever a program maps it. 0 is none. */
struct statements {
	int count, at[STATEMENTS_MAX];
};

struct script {
	struct statements kinds[KINDS], counters, activity, others, recovery, program, during;
	char publishing[200];
	char text[SCRIPT_MAX];
};

#define SQL_OF(script, statements, index) ((script)->text + (statements)->at[index])

/* Reads the script in its own `text`. Returns 0, or -1 after saying why. */
int script_read(struct script *script);

/*
 * The statement with the values of a line like "KIND\tVALUE\tVALUE" in place, until the next call;
 * NULL if it cannot be made.
 */
const char *script_fill(const char *sql, const char *transaction);

#endif
