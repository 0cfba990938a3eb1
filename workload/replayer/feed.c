#define _GNU_SOURCE
#include "feed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "step.h"

#define ALL_PIPES (512 * 1024)

static int pipes[CLIENTS_MAX][2], count, target;
static char batch[BATCH_MAX + 1], *at, *end;
static long left_of_the_piece;

int feed_add_client(int clients)
{
	if (count == CLIENTS_MAX || pipe(pipes[count]))
		return -1;
	fcntl(pipes[count][1], F_SETFL, O_NONBLOCK);
#ifdef F_SETPIPE_SZ
	if (ALL_PIPES / clients < BATCH_MAX)
		fcntl(pipes[count][1], F_SETPIPE_SZ, ALL_PIPES / clients);
#else
	(void)clients;
#endif
	return pipes[count++][0];
}

void feed_let_go(void)
{
	int client;

	for (client = 0; client < count; client++)
		close(pipes[client][1]);
}

char *feed_batch(size_t size)
{
	end = batch + size;
	*end = '\0';
	left_of_the_piece = 0;
	return at = batch;
}

int feed_pass_on(void)
{
	while (at < end) {
		ssize_t done;

		if (!left_of_the_piece) {
			target = pipes[strtol(at, &at, 10)][1];
			left_of_the_piece = strtol(at, &at, 10);
			at++;
		}
		if ((done = write(target, at, left_of_the_piece)) < 0)
			return target;
		at += done;
		left_of_the_piece -= done;
	}
	return -1;
}

void feed_stop(void)
{
	int client;

	at = end;
	for (client = 0; client < count; client++)
		if (write(pipes[client][1], "\n", 1) < 0)
			continue;	/* It is full, so nobody waits. */
}

void feed_clear(void)
{
	int client, waiting;

	at = end;
	for (client = 0; client < count; client++)
		while (!ioctl(pipes[client][0], FIONREAD, &waiting) && waiting &&
		       read(pipes[client][0], batch, BATCH_MAX) > 0)
			continue;
}
