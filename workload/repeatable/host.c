/* What a server asks about its host, answered alike on every one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <unistd.h>

#include "turns.h"

#define PROCESS_ID 0x7ffffffe /* Past any real one. */

int clock_gettime(clockid_t clock, struct timespec *time)
{
	moment reading = now();

	(void)clock;
	time->tv_sec = reading / SECOND;
	time->tv_nsec = reading % SECOND;
	return 0;
}

int gettimeofday(struct timeval *time, void *zone)
{
	moment reading = now();

	(void)zone;
	time->tv_sec = reading / SECOND;
	time->tv_usec = reading % SECOND / 1000;
	return 0;
}

time_t time(time_t *copy)
{
	time_t seconds = now() / SECOND;

	if (copy)
		*copy = seconds;
	return seconds;
}

/* Both servers take their random bytes from OpenSSL. None guards anything in a lab's dataset. */
int RAND_bytes(unsigned char *bytes, int count)
{
	static uint32_t state = 2002;

	while (count-- > 0) {
		state = state * 1664525 + 1013904223;
		*bytes++ = state >> 24;
	}
	return 1;
}

pid_t getpid(void)
{
	return PROCESS_ID;
}

int kill(pid_t process, int number)
{
	return syscall(SYS_kill, process == PROCESS_ID ? syscall(SYS_getpid) : process, number);
}

int get_nprocs(void)
{
	return 1;
}

long sysconf(int name)
{
	REAL(sysconf);

	return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? 1 : real(name);
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *cpus)
{
	(void)thread;
	CPU_ZERO_S(size, cpus);
	CPU_SET_S(0, size, cpus);
	return 0;
}
