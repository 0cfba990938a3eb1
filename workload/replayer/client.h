/* The clients of the replayer: one process each, with one connection. */
#ifndef CLIENT_H
#define CLIENT_H

#include "stream.h"

/* One run of a stream. It lies in memory that the clients share. */
struct step {
	char path[200];
	long clients, wanted, first, seed;
	double seconds, rate, began;
	int reconnect, autocommit, window, sooner, kept;
	char complaint[600];	/* what ended a client */
};

struct timing {
	double due;		/* after the step began, if it has a rate */
	double ended;		/* 0 if it did not run, or is not counted */
	double took;
	short retries;
	long failed;		/* the number of the statement that did, from 1 */
	char code[6];
};

/* The parent writes a byte for each client to let it pass. Clients write one to `arrived`. */
struct gates {
	int load[2], start[2], release[2], arrived[2];
};

extern struct step *step;
extern struct timing *timings;
extern struct stream stream;
extern struct gates gates;

double now(void);

/* Runs the steps that it is given, and never returns. */
void run_client(long number);

#endif
