/*
 * Leads the clients through one step, for the host. The two talk in lines, over stdin and stdout.
 * A line with a LENGTH is followed by that many bytes.
 *
 *   the host says            the leader says
 *   script LENGTH            row NAME VALUE ..., counters      the engine's, before the step
 *   feed LENGTH, or fed      more                              whenever a batch has gone
 *   go                       ready                             before that
 *   stop                     results LENGTH                    as in step.h, as they come
 *                            output LENGTH                     what a program printed
 *                            row NAME VALUE ..., sample TIME   the server's activity
 *                            during TIME                       as that begins, and as it ends
 *   release                  done SECONDS QUEUED               before that; then the counters again
 */
#ifndef LEADER_H
#define LEADER_H

struct request {
	long clients, wanted, quarter, seed;
	double seconds, rate;
	int reconnect, autocommit, times_statements, kept, is_last;
};

/* Takes a struct request. Exits if the step fails. */
void lead_step(void *request);

void fail(const char *what, const char *why);

#endif
