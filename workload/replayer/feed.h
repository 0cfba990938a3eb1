/*
 * Passes the host's transactions on to the clients' pipes, as they make room. So a stream of any
 * length takes no more of the guest's memory than those pipes, and none of its page cache.
 *
 * A batch is made of pieces: "CLIENT LENGTH\n", and that many bytes for that client.
 */
#ifndef FEED_H
#define FEED_H

#include <stddef.h>

#define BATCH_MAX 65536

/* Makes the next client's pipe, of so many in all. Returns its end, or -1. */
int feed_add_client(int clients);

/* For a client, which would otherwise keep the others' pipes open. */
void feed_let_go(void);

/* Returns the room for a new batch of that size, which the caller fills. */
char *feed_batch(size_t size);

/* Passes on what fits. Returns the descriptor that is full, or -1 if all of the batch has gone. */
int feed_pass_on(void);

/* Drops the rest of the batch, and wakes the clients that wait for a line. */
void feed_stop(void);

/* Empties the pipes, once no client reads them. */
void feed_clear(void);

#endif
