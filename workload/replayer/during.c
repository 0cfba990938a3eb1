#include "during.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "leader.h"
#include "step.h"

#define NEVER 1e18

static enum { ENDED, WAITING, RUNNING } state;
static pid_t child;

void during_prepare(void)
{
	state = step->script.during.count ? WAITING : ENDED;
	step->held_until = state == WAITING ? NEVER : 0;
}

double during_due(void)
{
	return state == WAITING ? step->seconds / 4 : 0;
}

static void start(double now)
{
	printf("during %.6f\n", now);
	fflush(stdout);
	if ((child = fork()) < 0)
		fail("fork", "out of memory or processes");
	if (!child) {
		execl("/bin/sh", "sh", "-c", SQL_OF(&step->script, &step->script.during, 0), (char *)NULL);
		_exit(1);
	}
	state = RUNNING;
}

int during_attend(double now, int are_clients_done)
{
	int status, is_at_quarter = step->quarter && step->taken >= step->quarter;

	if (state == WAITING && (are_clients_done || is_at_quarter || (step->seconds && now >= during_due())))
		start(now);
	if (state == RUNNING && waitpid(child, &status, WNOHANG) > 0) {
		printf("during %.6f%s\n", now, status ? " failed" : "");
		step->held_until = step->began + now;
		state = ENDED;
	}
	return state != ENDED;
}
