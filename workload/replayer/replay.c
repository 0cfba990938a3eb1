/*
 * Replays a stream of transactions against the engine, one process a client.
 *
 *   -c CLIENTS   -n TRANSACTIONS | -t SECONDS   -f FIRST (how many to skip)
 *   -s  with both -n and -t: stop at whichever comes first
 *   -p RATE -e SEED  transactions arrive at random, so many a second, and are timed from then
 *   -r  connect anew for each transaction
 *   -k  keep the clients and their connections for the next command with -k
 *   -q  run the one query that stands in place of the stream, and print its rows
 *   -a  no BEGIN and COMMIT
 *   -w  window mode, for the host: print the engine's counters and "ready", wait for
 *       a line; run; print "done", wait for a line; print the counters and the timings
 *
 * A statement that fails or finds no row, or a client that dies, fails the run. A captured
 * transaction may find no row, and one that fails is rolled back and counted apart.
 */
#define _GNU_SOURCE
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "driver.h"
#include "keeper.h"

#ifndef COUNTERS_LAG_SECONDS
#define COUNTERS_LAG_SECONDS 0
#endif

#define KEPT_TIMINGS 4000000	/* Only those that are used take memory. */

struct step *step;
struct timing *timings;
struct stream stream;
struct gates gates;

static pid_t *client_ids;
static long client_count;

static void fail(const char *what, const char *why)
{
	fprintf(stderr, "replay: %.300s: %s\n", what, why);
	exit(1);
}

static void on_client_ended(int signal_number)
{
	static const char message[] = "replay: a client ended early\n";

	(void)signal_number;
	while (client_count--)
		kill(client_ids[client_count], SIGTERM);
	_exit(write(2, step->complaint, strlen(step->complaint)) < 0 ||
	      write(2, message, sizeof(message) - 1) < 0 ? 2 : 1);
}

static void *shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		fail("cannot start", "out of memory");
	return memory;
}

static void start_clients(void)
{
	client_ids = malloc(step->clients * sizeof(*client_ids));
	if (!client_ids || pipe(gates.load) || pipe(gates.start) || pipe(gates.release) ||
	    pipe(gates.arrived))
		fail("cannot start", "out of memory or descriptors");
	while (client_count < step->clients) {
		pid_t client = fork();

		if (client < 0)
			fail("fork", "out of memory or processes");
		if (client == 0 && step->kept)
			keeper_let_go();
		if (client == 0)
			run_client(client_count);
		client_ids[client_count++] = client;
	}
	close(gates.arrived[1]);
	signal(SIGCHLD, on_client_ended);
	if (waitpid(-1, NULL, WNOHANG) > 0)
		on_client_ended(SIGCHLD);
}

static void open_gate(int gate[2])
{
	char *bytes = calloc(step->clients, 1);

	if (!bytes || write(gate[1], bytes, step->clients) != step->clients)
		fail("a client ended early", "its pipe closed");
	free(bytes);
}

/* Returns how many arrived, which is fewer than all once they have ended. */
static long wait_for_clients(void)
{
	long count = 0;
	char byte;

	while (count < step->clients && read(gates.arrived[0], &byte, 1) == 1)
		count++;
	return count;
}

static void require_clients(void)
{
	if (wait_for_clients() < step->clients)
		on_client_ended(SIGCHLD);
}

/* Poisson arrivals. */
static void plan_arrivals(void)
{
	double due = 0;
	long index;

	srand48(step->seed);
	for (index = 0; index < step->wanted; index++) {
		if (!stream_has_flag(stream.transactions[(step->first + index) % stream.count], UNCOUNTED))
			due -= log(1 - drand48()) / step->rate;
		timings[index].due = due;
	}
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

	for (index = 0; index < step->wanted; index++) {
		if (!timings[index].ended)
			continue;
		count++;
		if (step->window && timings[index].retries)
			printf("retries\t%d\n", timings[index].retries);
		if (step->window && timings[index].failed)
			printf("failed\t%ld\t%ld\t%s\n", index, timings[index].failed - 1,
			       timings[index].code);
		else if (step->window)
			printf("t\t%ld\t%.3f\t%.0f\n", index, (timings[index].ended - began) * 1e3,
			       timings[index].took * 1e6);
	}
	if (step->window)
		printf("seconds\t%.6f\n", ended - began);
	else
		printf("%ld transactions in %.2f s: %.1f a second\n", count, ended - began,
		       count / (ended - began));
}

static void prepare_step(const struct step *asked)
{
	if (!step)
		step = shared(sizeof(*step));
	*step = *asked;
	if (stream_load(&stream, step->path))
		exit(1);
	if (!stream.count)
		fail(step->path, "it holds no transaction");
	if (!step->wanted)
		step->wanted = stream.count - step->first;
	if (step->kept && step->wanted > KEPT_TIMINGS)
		fail(step->path, "it holds too many transactions");
	if (timings) {
		memset(timings, 0, step->wanted * sizeof(*timings));
		open_gate(gates.load);
	} else {
		timings = shared((step->kept ? KEPT_TIMINGS : step->wanted) * sizeof(*timings));
		start_clients();
	}
	if (step->rate)
		plan_arrivals();
	require_clients();
}

static void run_step(void *asked)
{
	double ended;

	prepare_step(asked);
	if (step->window) {
		if (driver_connect())
			fail("cannot connect (is the database started?)", driver_error());
		sleep(COUNTERS_LAG_SECONDS);
		print_counters();
		wait_for_host("ready");
	}
	step->began = now();
	open_gate(gates.start);
	require_clients();
	ended = now();
	if (!step->kept)
		signal(SIGCHLD, SIG_DFL);
	if (step->window)
		wait_for_host("done");
	open_gate(gates.release);
	wait_for_clients();
	if (step->window) {
		wait_for_counters_to_settle();
		print_counters();
		driver_disconnect();
	}
	print_results(step->began, ended);
}

static int run_query(const char *sql)
{
	if (driver_connect() || driver_execute(sql, stdout) < 0)
		fail(sql, driver_error());
	driver_disconnect();
	return 0;
}

int main(int argc, char **argv)
{
	static struct step asked;
	int option;

	asked.clients = 1;
	while ((option = getopt(argc, argv, "c:n:t:f:p:e:rkqaws")) != -1) {
		switch (option) {
		case 'c': asked.clients = atol(optarg); break;
		case 'n': asked.wanted = atol(optarg); break;
		case 't': asked.seconds = atof(optarg); break;
		case 'f': asked.first = atol(optarg); break;
		case 'p': asked.rate = atof(optarg); break;
		case 'e': asked.seed = atol(optarg); break;
		case 'r': asked.reconnect = 1; break;
		case 'k': asked.kept = 1; break;
		case 'q': return run_query(argv[argc - 1]);
		case 'a': asked.autocommit = 1; break;
		case 's': asked.sooner = 1; break;
		case 'w': asked.window = 1; break;
		default: exit(2);
		}
	}
	if (optind != argc - 1 || asked.clients < 1 || asked.wanted < 0 || asked.first < 0 ||
	    strlen(argv[optind]) >= sizeof(asked.path))
		fail("usage", "replay [-c CLIENTS] [-n TRANSACTIONS | -t SECONDS] [-f FIRST] "
			      "[-p RATE -e SEED] [-rkaws] STREAM");
	strcpy(asked.path, argv[optind]);
	if (asked.kept)
		return keeper_ask(&asked, sizeof(asked), run_step);
	run_step(&asked);
	return 0;
}
