/*
 * Replays a stream of transactions against the engine, one process a client.
 *
 *   -c CLIENTS   -n TRANSACTIONS | -t SECONDS   -f FIRST (how many to skip)
 *   -s  with both -n and -t: stop at whichever comes first
 *   -r  connect anew for each transaction
 *   -a  no BEGIN and COMMIT
 *   -w  window mode, for the host: print the engine's counters and "ready", wait for
 *       a line; run; print "done", wait for a line; print the counters and the timings
 *
 * A statement that fails or finds no row, or a client that dies, fails the run. A captured
 * transaction may find no row, and one that fails is rolled back and counted apart.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"
#include "stream.h"

#ifndef COUNTERS_LAG_SECONDS
#define COUNTERS_LAG_SECONDS 0
#endif

#define TRIES_MAX 10

struct timing {
	double ended;
	double took;
	short retries, failed;
};

static struct stream stream;
static struct timing *timings;
static long clients = 1, wanted, first;
static pid_t *client_ids;
static long client_count;
static double seconds;
static int reconnect, autocommit, window, sooner;

/* Clients write a byte to `arrived` when connected and again when finished. */
static int arrived[2], start[2], release[2];

static double now(void)
{
	struct timeval time;

	gettimeofday(&time, NULL);
	return time.tv_sec + time.tv_usec / 1e6;
}

static void fail(const char *what, const char *why)
{
	fprintf(stderr, "replay: %.300s: %s\n", what, why);
	exit(1);
}

static void connect_or_fail(void)
{
	if (driver_connect())
		fail("cannot connect (is the database started?)", driver_error());
}

/* Returns the statement that failed, if one did. */
static const char *try_captured(char *statements)
{
	const char *sql = strtok(statements, CAPTURED_SEPARATOR);

	while (sql && driver_execute(sql, NULL) >= 0)
		sql = strtok(NULL, CAPTURED_SEPARATOR);
	return sql;
}

static void run_captured(const char *transaction, struct timing *timing)
{
	static int has_complained;
	const char *failed;
	char *copy;
	int again;

	do {
		if (!(copy = strdup(transaction + 1)))
			fail("a transaction", "out of memory");
		failed = try_captured(copy);
		again = failed && driver_may_retry() && timing->retries + 1 < TRIES_MAX;
		timing->retries += again;
		timing->failed = failed && !again;
		if (timing->failed && !has_complained++)
			fprintf(stderr, "%.200s: %.300s\n", failed, driver_error());
		if (failed && driver_execute("ROLLBACK", NULL) < 0)
			fail(failed, driver_error());
		free(copy);
	} while (again);
}

static void run_filled(const char *transaction)
{
	const struct statements *statements = &stream.kinds[transaction[0] - '0'];
	int index;

	if (!autocommit && driver_begin() < 0)
		fail("BEGIN", driver_error());
	for (index = 0; index < statements->count; index++) {
		const char *sql = stream_fill(statements->sql[index], transaction);
		long rows;

		if (!sql)
			fail(transaction, "its values do not fit its statement");
		rows = driver_execute(sql, NULL);
		if (rows <= 0)
			fail(sql, rows ? driver_error() : "it matched no row");
	}
	if (!autocommit && driver_commit() < 0)
		fail("COMMIT", driver_error());
}

static void run_transaction(const char *transaction, struct timing *timing)
{
	if (reconnect)
		connect_or_fail();
	if (transaction[0] == CAPTURED)
		run_captured(transaction, timing);
	else
		run_filled(transaction);
	if (reconnect)
		driver_disconnect();
}

/* Returns when every holder of the writing end has closed it. */
static void wait_for_close(int fd)
{
	char byte;

	while (read(fd, &byte, 1) > 0)
		continue;
}

static void arrive(void)
{
	if (write(arrived[1], "", 1) != 1)
		exit(1);
}

static void run_client(long number)
{
	double deadline, began;
	long index;

	close(start[1]);
	close(release[1]);
	if (!reconnect)
		connect_or_fail();
	arrive();
	wait_for_close(start[0]);
	began = now();
	deadline = began + seconds;
	for (index = number; index < wanted; index += clients) {
		run_transaction(stream.transactions[(first + index) % stream.count], &timings[index]);
		timings[index].ended = now();
		timings[index].took = timings[index].ended - began;
		began = timings[index].ended;
		if (seconds && began >= deadline)
			break;
	}
	if (seconds && !sooner && index >= wanted)
		fail("a client ended early", "the stream ran out before the time did");
	arrive();
	/* Disconnecting is work too: keep it out of the window. */
	wait_for_close(release[0]);
	if (!reconnect)
		driver_disconnect();
	exit(0);
}

static void on_client_ended(int signal_number)
{
	static const char message[] = "replay: a client ended early\n";

	(void)signal_number;
	while (client_count--)
		kill(client_ids[client_count], SIGTERM);
	_exit(write(2, message, sizeof(message) - 1) < 0 ? 2 : 1);
}

static void wait_for_clients(void)
{
	long count;
	char byte;

	for (count = 0; count < clients; count++)
		if (read(arrived[0], &byte, 1) != 1)
			fail("a client ended early", "its pipe closed");
}

static void print_counters(void)
{
	int index;

	for (index = 0; index < stream.counters.count; index++)
		if (driver_execute(stream.counters.sql[index], stdout) < 0)
			fail(stream.counters.sql[index], driver_error());
}

/* PostgreSQL adds a client's counts to the totals as that client's server process ends. */
static void wait_for_counters_to_settle(void)
{
	long rows;

	sleep(COUNTERS_LAG_SECONDS);
	while (stream.unsettled.count && (rows = driver_execute(stream.unsettled.sql[0], NULL))) {
		if (rows < 0)
			fail(stream.unsettled.sql[0], driver_error());
		usleep(50000);
	}
}

static void wait_for_host(const char *word)
{
	puts(word);
	fflush(stdout);
	if (getchar() != '\n')
		fail(word, "the host did not answer");
}

static void print_results(double began, double ended)
{
	long index, count = 0;

	for (index = 0; index < wanted; index++) {
		if (!timings[index].ended)
			continue;
		count++;
		if (window && timings[index].retries)
			printf("retries\t%d\n", timings[index].retries);
		if (window && timings[index].failed)
			puts("failed");
		else if (window)
			printf("t\t%ld\t%.3f\t%.0f\n", index, (timings[index].ended - began) * 1e3,
			       timings[index].took * 1e6);
	}
	if (window)
		printf("seconds\t%.6f\n", ended - began);
	else
		printf("%ld transactions in %.2f s: %.1f a second\n", count, ended - began,
		       count / (ended - began));
}

static void read_arguments(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "c:n:t:f:raws")) != -1) {
		switch (option) {
		case 'c': clients = atol(optarg); break;
		case 'n': wanted = atol(optarg); break;
		case 't': seconds = atof(optarg); break;
		case 'f': first = atol(optarg); break;
		case 'r': reconnect = 1; break;
		case 'a': autocommit = 1; break;
		case 's': sooner = 1; break;
		case 'w': window = 1; break;
		default: exit(2);
		}
	}
	if (optind != argc - 1 || clients < 1 || wanted < 0 || first < 0)
		fail("usage", "replay [-c CLIENTS] [-n TRANSACTIONS | -t SECONDS] [-f FIRST] [-raws] STREAM");
	if (stream_load(&stream, argv[optind]))
		exit(1);
	if (!stream.count)
		fail(argv[optind], "it holds no transaction");
	if (!wanted)
		wanted = stream.count - first;
}

int main(int argc, char **argv)
{
	double began, ended;
	long number;

	read_arguments(argc, argv);
	timings = mmap(NULL, wanted * sizeof(*timings), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	client_ids = malloc(clients * sizeof(*client_ids));
	if (timings == MAP_FAILED || !client_ids || pipe(arrived) || pipe(start) || pipe(release))
		fail("cannot start", "out of memory or descriptors");
	for (number = 0; number < clients; number++) {
		pid_t client = fork();
		if (client < 0)
			fail("fork", "out of memory or processes");
		if (client == 0)
			run_client(number);
		client_ids[client_count++] = client;
	}
	close(arrived[1]);
	signal(SIGCHLD, on_client_ended);
	if (waitpid(-1, NULL, WNOHANG) > 0)
		on_client_ended(SIGCHLD);
	wait_for_clients();
	if (window) {
		connect_or_fail();
		sleep(COUNTERS_LAG_SECONDS);
		print_counters();
		wait_for_host("ready");
	}
	began = now();
	close(start[1]);
	wait_for_clients();
	ended = now();
	signal(SIGCHLD, SIG_DFL);
	if (window)
		wait_for_host("done");
	close(release[1]);
	wait_for_close(arrived[0]);
	if (window) {
		wait_for_counters_to_settle();
		print_counters();
		driver_disconnect();
	}
	print_results(began, ended);
	return 0;
}
