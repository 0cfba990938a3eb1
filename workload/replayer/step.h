/*
 * What the clients of any workload share with the replayer that leads them: its own, pgbench's and
 * sysbench's. They connect once, and then run one step after another:
 *
 *   for (;;) {
 *           step_end(1);  run step_publishing() on each connection;  if (!step_begin(1)) exit;
 *           while ((began = step_next(-1))) { wait until then;  run;  step_note(began, ...); }
 *   }
 */
#ifndef STEP_H
#define STEP_H

#include "script.h"

#define STEP_FILE_VARIABLE "BUFFERLAB_STEP"	/* has the descriptor of the shared memory */
#define RESULTS_KEPT 4096
#define TRIES_MAX 10
#define CLIENTS_MAX 128
/* What may be written to the leader's pipe. */
#define ARRIVED 'a'
#define LOOK 'l'
/*
 * As its `queries`, this makes a result that of one statement. Its `failed_at` is then the
 * statement's place in its transaction, and its `retries` are its rows, or -1 if it failed.
 */
#define ONE_STATEMENT -1

/* One transaction. The host reads this very layout, which has no padding on either machine. */
struct result {
	double ended, took;	/* in seconds; the first since the step began */
	int index;		/* the host's number for it */
	int failed_at;		/* which statement failed, from 1, or 0 */
	int queries, retries;
	char code[8];		/* of that failure */
	float waited;		/* for other clients' transactions, in seconds */
	short writes, misses;	/* its UPDATEs and DELETEs, and those that found no row */
};

struct step {
	struct script script;
	double seconds, rate, began, due;
	double queued;		/* the seconds by which transactions began after they were due */
	double held_until;	/* no limit ends the step before then */
	unsigned short arrivals[3];	/* the state of their random numbers */
	int wanted, quarter, taken, reconnect, autocommit, times_statements;
	int start_gate, release_gate, to_leader;
	volatile int is_running, is_last, is_locked;
	volatile unsigned int noted, sent;
	volatile int done[CLIENTS_MAX], is_awaited[CLIENTS_MAX];	/* see order.h */
	struct result results[RESULTS_KEPT];
	char complaint[600];	/* what ended a client */
};

extern struct step *step;

/* For another program than the replayer: finds the shared memory, or exits. */
void step_join(void);

double step_now(void);
void step_sleep_until(double time);

/*
 * Begins a transaction whose result the same thread will note, unless `due` is 0. Returns the time
 * from which it counts: that with a rate, and otherwise now.
 */
double step_start(double due);

/* Waits for all others to end too, and for the host to read its counters. Stands for `clients`. */
void step_end(int clients);

/* The SQL that adds a connection's counts to the server's totals. It may be empty. */
const char *step_publishing(void);

/* Waits for the next step, and returns 0 if there is none. */
int step_begin(int clients);

/*
 * Returns when the next transaction is to begin, or 0 if the step is over. With a rate, that is
 * `due` seconds into the step or, if that is negative, at the next of the clients' random arrivals.
 */
double step_next(double due);

void step_note(double began, int index, int queries, int retries, int failed_at, const char *code);

/* The same, with all of a result but its times. */
void step_note_result(double began, const struct result *result);

/* Gives the time, or 0 if statements are not timed. Pass it on to the next function. */
double step_statement_begins(void);
void step_note_statement(double began, int index, int place, int rows);

#endif
