#define _GNU_SOURCE
#include "leader.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "driver.h"
#include "during.h"
#include "feed.h"
#include "keeper.h"
#include "step.h"

#ifndef COUNTERS_LAG_SECONDS
#define COUNTERS_LAG_SECONDS 0
#endif
#define LOOKS_FOR_LEAVERS 40

static int start_gate[2], release_gate[2], from_clients[2], output[2], step_file;
static pid_t *children;
static long child_count, client_count, arrived;
static int full_pipe, has_asked, is_fed, has_go, has_release;

void fail(const char *what, const char *why)
{
	fprintf(stderr, "replay: %.300s: %s\n", what, why);
	exit(1);
}

static void send_bytes(const char *kind, const void *bytes, size_t length)
{
	printf("%s %lu\n", kind, (unsigned long)length);
	fwrite(bytes, 1, length, stdout);
}

static void send_results(void)
{
	unsigned int noted = step->noted;

	while (step->sent != noted) {
		unsigned int first = step->sent % RESULTS_KEPT, count = noted - step->sent;

		if (count > RESULTS_KEPT - first)
			count = RESULTS_KEPT - first;
		send_bytes("results", &step->results[first], count * sizeof(struct result));
		step->sent += count;
	}
}

static void send_output(void)
{
	static char bytes[4096];
	ssize_t length;

	while ((length = read(output[0], bytes, sizeof(bytes))) > 0)
		send_bytes("output", bytes, length);
}

static long run_queries(const struct statements *queries, FILE *rows)
{
	long count = 0;
	int index;

	for (index = 0; index < queries->count; index++)
		if ((count = driver_execute(SQL_OF(&step->script, queries, index), rows)) < 0)
			fail(SQL_OF(&step->script, queries, index), driver_error());
	return count;
}

static void send_sample(double time)
{
	send_results();
	if (step->script.activity.count) {
		run_queries(&step->script.activity, stdout);
		printf("sample %.6f\n", time);
	}
}

static void send_counters(void)
{
	sleep(COUNTERS_LAG_SECONDS);
	run_queries(&step->script.counters, stdout);
	puts("counters");
}

static void on_child_ended(int signal_number)
{
	static const char look = LOOK;

	(void)signal_number;
	if (write(from_clients[1], &look, 1) < 0)
		return;
}

static void reap_children(void)
{
	long index;

	for (index = child_count; index--;) {
		if (waitpid(children[index], NULL, WNOHANG) <= 0)
			continue;
		children[index] = children[--child_count];
		if (step->is_last)
			continue;
		while (child_count--)
			kill(children[child_count], SIGTERM);
		send_results();
		send_output();
		fputs(step->complaint, stderr);
		fail("a client ended early", "the step is lost");
	}
}

static void hear_clients(void)
{
	char said[256];
	ssize_t length = read(from_clients[0], said, sizeof(said));
	int has_news = 0;

	while (length-- > 0)
		if (said[length] == ARRIVED)
			arrived++;
		else
			has_news = 1;
	if (has_news) {
		send_results();
		reap_children();
	}
}

static void read_input(char *bytes, size_t length)
{
	ssize_t done;

	for (; length; bytes += done, length -= done)
		if ((done = read(0, bytes, length)) <= 0)
			fail("the host", "it did not answer");
}

static void stop_clients(void)
{
	step->is_running = 0;
	is_fed = 1;
	feed_stop();
}

static void hear_host(void)
{
	char line[32];
	size_t used = 0, length;

	do
		read_input(&line[used], 1);
	while (line[used] != '\n' && ++used < sizeof(line) - 1);
	line[used] = '\0';
	length = atol(line + strcspn(line, " "));
	if (!strncmp(line, "script ", 7) && length < SCRIPT_MAX) {
		read_input(step->script.text, length);
		step->script.text[length] = '\0';
		if (script_read(&step->script))
			exit(1);
	} else if (!strncmp(line, "feed ", 5) && length <= BATCH_MAX) {
		read_input(feed_batch(length), length);
		has_asked = 0;
	} else if (!strcmp(line, "stop")) {
		stop_clients();
	} else if (!strcmp(line, "fed")) {
		is_fed = 1;
	} else if (!strcmp(line, "go")) {
		has_go = 1;
	} else if (!strcmp(line, "release")) {
		has_release = 1;
	} else {
		fail(line, "the replayer has no such command");
	}
}

/* Deals with what happens next, or waits for so many seconds. */
static void attend(double seconds)
{
	struct timeval limit;
	fd_set readable, writable;

	if (!is_fed && full_pipe < 0 && !has_asked++)
		puts("more");
	fflush(stdout);
	FD_ZERO(&readable);
	FD_ZERO(&writable);
	FD_SET(0, &readable);
	FD_SET(from_clients[0], &readable);
	FD_SET(output[0], &readable);
	if (!is_fed && full_pipe >= 0)
		FD_SET(full_pipe, &writable);
	limit.tv_sec = seconds;
	limit.tv_usec = (seconds - limit.tv_sec) * 1e6;
	if (select(FD_SETSIZE, &readable, &writable, NULL, &limit) <= 0)
		return;
	if (FD_ISSET(0, &readable))
		hear_host();
	if (FD_ISSET(output[0], &readable))
		send_output();
	if (FD_ISSET(from_clients[0], &readable))
		hear_clients();
	if (!is_fed)
		full_pipe = feed_pass_on();
}

static void await_clients(void)
{
	while (arrived < client_count)
		attend(60);
	arrived = 0;
}

static void open_gate(int gate[2])
{
	char *bytes = calloc(client_count, 1);

	if (!bytes || write(gate[1], bytes, client_count) != client_count)
		fail("a client ended early", "its pipe closed");
	free(bytes);
}

/* In a file, since another program must be able to map it. Locked, so that it is never swapped. */
static void share_memory(void)
{
	char path[] = "/tmp/step-XXXXXX", number[16];

	if ((step_file = mkstemp(path)) < 0 || unlink(path) || ftruncate(step_file, sizeof(*step)))
		fail("cannot start", "/tmp is full");
	sprintf(number, "%d", step_file);
	setenv(STEP_FILE_VARIABLE, number, 1);
	step_join();
	mlock(step, sizeof(*step));
}

static void become_a_client(int lines, int is_kept)
{
	if (is_kept)
		keeper_let_go();
	feed_let_go();
	close(start_gate[1]);
	close(release_gate[1]);
	if (!step->script.program.count)
		run_client(child_count, lines);
	dup2(output[1], 1);
	dup2(output[1], 2);
	execl("/bin/sh", "sh", "-c", SQL_OF(&step->script, &step->script.program, 0), (char *)NULL);
	exit(1);
}

static void start_clients(const struct request *asked)
{
	int is_a_program = step->script.program.count;

	client_count = asked->clients;
	children = malloc(client_count * sizeof(*children));
	if (!children || pipe(start_gate) || pipe(release_gate) || pipe(from_clients) || pipe(output))
		fail("cannot start", "out of memory or descriptors");
	fcntl(output[0], F_SETFL, O_NONBLOCK);
	step->start_gate = start_gate[0];
	step->release_gate = release_gate[0];
	step->to_leader = from_clients[1];
	fflush(stdout);
	while (child_count < (is_a_program ? 1 : client_count)) {
		int lines = feed_add_client(client_count);
		pid_t child = lines < 0 ? -1 : fork();

		if (child < 0)
			fail("fork", "out of memory, descriptors or processes");
		if (child == 0)
			become_a_client(lines, asked->kept);
		children[child_count++] = child;
	}
	signal(SIGCHLD, on_child_ended);
	reap_children();
	await_clients();
	open_gate(release_gate);
	await_clients();
	if (driver_connect())
		fail("cannot connect (is the database started?)", driver_error());
}

static void end_clients(void)
{
	step->is_last = 1;
	open_gate(start_gate);
	while (child_count)
		attend(60);
	send_output();
	driver_disconnect();
}

static void take_request(const struct request *asked)
{
	step->seconds = asked->seconds;
	step->rate = asked->rate;
	step->wanted = asked->wanted;
	step->reconnect = asked->reconnect;
	step->autocommit = asked->autocommit;
	step->arrivals[0] = 1;
	step->arrivals[1] = asked->seed;
	step->arrivals[2] = asked->seed >> 16;
	step->quarter = asked->quarter;
	step->times_statements = asked->times_statements;
	step->due = step->queued = step->taken = 0;
	has_go = has_release = has_asked = 0;
	full_pipe = -1;
	is_fed = 1;
}

/* Returns how long the clients ran. */
static double run_clients(void)
{
	double now, next_sample = 1;

	during_prepare();
	step->is_running = 1;
	step->began = step_now();
	open_gate(start_gate);
	for (;;) {
		int is_held = during_attend(now = step_now() - step->began, arrived == client_count);

		if (arrived == client_count && !is_held)
			break;
		if (step->is_running && step->seconds && now >= step->seconds && !is_held)
			stop_clients();
		if (now >= next_sample) {
			send_sample(now);
			next_sample = floor(step_now() - step->began) + 1;
		} else {
			attend((during_due() && during_due() < next_sample ? during_due() : next_sample) - now);
		}
	}
	arrived = step->is_running = 0;
	return now;
}

/* PostgreSQL adds the counts of a client that has left as its server process ends. */
static void await_leavers(long connections)
{
	int looks = 0;

	while (run_queries(&step->script.others, NULL) > connections && looks++ < LOOKS_FOR_LEAVERS)
		usleep(50000);
}

static void run_step(void)
{
	long connections = run_queries(&step->script.others, NULL);
	double seconds;

	send_counters();
	is_fed = step->script.program.count;
	while (!is_fed && full_pipe < 0)
		attend(60);
	send_sample(0);
	puts("ready");
	while (!has_go)
		attend(60);
	seconds = run_clients();
	is_fed = 1;
	step->times_statements = 0;
	send_results();
	printf("done %.6f %.6f\n", seconds, step->queued);
	while (!has_release)
		attend(60);
	feed_clear();
	send_sample(seconds);
	open_gate(release_gate);
	await_clients();
	await_leavers(connections);
	send_counters();
}

void lead_step(void *request)
{
	const struct request *asked = request;

	if (!step)
		share_memory();
	take_request(asked);
	if (!asked->is_last) {
		hear_host();
		if (!client_count)
			start_clients(asked);
		run_step();
	}
	if (client_count && (asked->is_last || !asked->kept))
		end_clients();
}
