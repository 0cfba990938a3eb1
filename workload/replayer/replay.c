/*
 * Runs one step of a workload for the host, as leader.h describes.
 *
 *   -c CLIENTS
 *   -n TRANSACTIONS   -t SECONDS   the step ends at whichever comes first, or when the host says
 *   -p RATE -e SEED   transactions arrive at random, so many a second, and are timed from then
 *   -d TRANSACTIONS   the script's `during` begins after so many, or a quarter of the seconds
 *   -s  time each statement too
 *   -r  connect anew for each transaction
 *   -a  no BEGIN and COMMIT
 *   -k  keep the clients and their connections for the next command with -k
 *   -x  run no step, and end the clients that were kept
 *
 * For a person, or for one question, with no host:
 *
 *   -f FIRST -n TRANSACTIONS FILE   a script and its transactions; skip so many of those
 *   -q SQL                          print that query's rows
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "driver.h"
#include "keeper.h"
#include "leader.h"
#include "step.h"

static int run_query(const char *sql)
{
	if (driver_connect() || driver_execute(sql, stdout) < 0)
		fail(sql, driver_error());
	driver_disconnect();
	return 0;
}

static void print_complaint(void)
{
	fputs(step->complaint, stderr);
}

static int run_file(const char *path, long first, long count)
{
	static struct step own;
	static char line[4096];
	FILE *file = fopen(path, "r");
	long start = 0, number;
	double seconds;

	if (!file)
		fail(path, "it cannot be read");
	step = &own;
	atexit(print_complaint);
	for (; fgets(line, sizeof(line), file) && !isdigit((unsigned char)*line); start = ftell(file))
		strncat(own.script.text, line, SCRIPT_MAX - 1 - strlen(own.script.text));
	if (script_read(&own.script) || fseek(file, start, SEEK_SET) || driver_connect())
		fail("cannot connect (is the database started?)", driver_error());
	for (seconds = step_now(), number = -first; number < count; number++) {
		if (!fgets(line, sizeof(line), file) &&
		    (fseek(file, start, SEEK_SET) || !fgets(line, sizeof(line), file)))
			fail(path, "it holds no transaction");
		line[strcspn(line, "\n")] = '\0';
		if (number < 0)
			seconds = step_now();
		else
			run_filled(line, 0);
	}
	seconds = step_now() - seconds;
	printf("%ld transactions in %.2f s: %.1f a second\n", count, seconds, count / seconds);
	driver_disconnect();
	return 0;
}

int main(int argc, char **argv)
{
	static struct request asked;
	long first = 0;
	int option;

	asked.clients = 1;
	while ((option = getopt(argc, argv, "c:n:t:f:p:e:d:rksqax")) != -1) {
		switch (option) {
		case 'c': asked.clients = atol(optarg); break;
		case 'n': asked.wanted = atol(optarg); break;
		case 't': asked.seconds = atof(optarg); break;
		case 'f': first = atol(optarg); break;
		case 'p': asked.rate = atof(optarg); break;
		case 'e': asked.seed = atol(optarg); break;
		case 'd': asked.quarter = atol(optarg); break;
		case 's': asked.times_statements = 1; break;
		case 'r': asked.reconnect = 1; break;
		case 'k': asked.kept = 1; break;
		case 'q': return run_query(argv[argc - 1]);
		case 'a': asked.autocommit = 1; break;
		case 'x': asked.is_last = 1; break;
		default: exit(2);
		}
	}
	if (asked.clients < 1 || asked.wanted < 0 || first < 0)
		fail("usage", "see the top of replay.c");
	if (optind < argc)
		return run_file(argv[optind], first, asked.wanted);
	if (asked.kept)
		return keeper_ask(&asked, sizeof(asked), lead_step);
	lead_step(&asked);
	return 0;
}
