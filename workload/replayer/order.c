#define _GNU_SOURCE
#include "order.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "step.h"

#define WAIT 0	/* Of futex(2). No engine on Linux 2.4, which lacks it, replays a log. */
#define WAKE 1
#ifndef SYS_futex
#define SYS_futex -1
#endif
#if __GNUC__ < 4
#define __sync_synchronize()
#endif

double order_await(const char *wanted)
{
	static const struct timespec between_looks = { 1, 0 };
	double began = 0;
	char *rest;

	for (; *wanted == ' '; wanted = rest) {
		int client = strtol(wanted, &rest, 10), index = strtol(rest + 1, &rest, 10), seen;

		while ((seen = step->done[client]) <= index && step->is_running) {
			if (!began)
				began = step_now();
			step->is_awaited[client] = 1;
			syscall(SYS_futex, &step->done[client], WAIT, seen, &between_looks);
		}
	}
	return began ? step_now() - began : 0;
}

void order_done(int client, int index)
{
	step->done[client] = index + 1;
	__sync_synchronize();
	if (step->is_awaited[client]) {
		step->is_awaited[client] = 0;
		syscall(SYS_futex, &step->done[client], WAKE, INT_MAX);
	}
}
