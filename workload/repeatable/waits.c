/* Every way in which the servers wait, remade to give up the turn instead. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "turns.h"

#define BETWEEN_LOOKS (100 * MILLISECOND)

static void rest(moment length)
{
	await(NULL, now() + length);
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	int error;

	while ((error = pthread_mutex_trylock(mutex)) == EBUSY)
		await(mutex, NEVER);
	return error;
}

static int unlock(pthread_mutex_t *mutex)
{
	REAL(pthread_mutex_unlock);

	wake(mutex, ALL);
	return real(mutex);
}

/* When its log is full, InnoDB wakes the page cleaner and then spins on a mutex. */
int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	int error = unlock(mutex);

	give_way();
	return error;
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	int error;

	while ((error = pthread_rwlock_tryrdlock(lock)) == EBUSY)
		await(lock, NEVER);
	return error;
}

int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	int error;

	while ((error = pthread_rwlock_trywrlock(lock)) == EBUSY)
		await(lock, NEVER);
	return error;
}

int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	REAL(pthread_rwlock_unlock);

	wake(lock, ALL);
	return real(lock);
}

static int await_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, moment deadline)
{
	int outcome;

	unlock(mutex);
	outcome = await(condition, deadline);
	pthread_mutex_lock(mutex);
	return outcome;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return await_condition(condition, mutex, NEVER);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
			   const struct timespec *deadline)
{
	return await_condition(condition, mutex, moment_of(deadline));
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
			   const struct timespec *deadline)
{
	(void)clock; /* All of them show the same time. */
	return await_condition(condition, mutex, moment_of(deadline));
}

int pthread_cond_signal(pthread_cond_t *condition)
{
	wake(condition, 1);
	return 0;
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
	wake(condition, ALL);
	return 0;
}

static long futex(const int *word, int operation, int value, const struct timespec *limit)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAKE:
		return wake(word, value);
	case FUTEX_WAIT:
		if (*word != value)
			errno = EAGAIN;
		else if (await(word, limit ? now() + moment_of(limit) : NEVER))
			errno = ETIMEDOUT;
		else
			return 0;
		return -1;
	default:
		errno = ENOSYS;
		return -1;
	}
}

/* InnoDB builds its own locks on futexes. */
long syscall(long number, ...)
{
	long word[6];
	int i;
	va_list words;
	REAL(syscall);

	va_start(words, number);
	for (i = 0; i < 6; i++)
		word[i] = va_arg(words, long);
	va_end(words);
	if (number == SYS_futex)
		return futex((int *)word[0], word[1], word[2], (struct timespec *)word[3]);
	return real(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}

int sched_yield(void)
{
	rest(0);
	return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
	(void)left;
	rest(moment_of(length));
	return 0;
}

int usleep(useconds_t microseconds)
{
	rest(microseconds * (moment)1000);
	return 0;
}

unsigned sleep(unsigned seconds)
{
	rest(seconds * SECOND);
	return 0;
}

/* With no descriptors, it is how MariaDB sleeps. */
int select(int count, fd_set *reading, fd_set *writing, fd_set *failing, struct timeval *limit)
{
	REAL(select);

	if (count || !limit)
		return real(count, reading, writing, failing, limit);
	rest(limit->tv_sec * SECOND + limit->tv_usec * (moment)1000);
	return 0;
}

int poll(struct pollfd *files, nfds_t count, int milliseconds)
{
	moment deadline = now() + milliseconds * MILLISECOND;
	int ready;
	REAL(poll);

	while (!(ready = real(files, count, 0)) && (milliseconds < 0 || now() < deadline))
		rest(BETWEEN_LOOKS);
	return ready;
}

int sigwaitinfo(const sigset_t *signals, siginfo_t *details)
{
	static const struct timespec at_once;
	int number;

	while ((number = sigtimedwait(signals, details, &at_once)) < 0)
		rest(BETWEEN_LOOKS);
	return number;
}
