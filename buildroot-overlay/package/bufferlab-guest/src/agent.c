/*
 * The host's hand in the guest, on the virtio port that it is given, or else on
 * the second serial port.
 *
 * A frame is "KIND LENGTH\n" and that many bytes. The line has no flow control,
 * so the host waits for an answer to each frame before it sends the next.
 *
 *   script  more of the next job's text     ok
 *   run     end any job, start the next one ok; then out, err and at last exit
 *   input   bytes for the job's stdin       ok, once the job has taken them
 *   close   end the job's stdin             ok
 *   read    paths, each ending in a newline data... and end for each; ok
 *
 * read forks nothing and the agent is locked in memory, so sampling the
 * counters does not itself page anything in.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "agent.h"

#define FRAME_MAX 32000
#define SCRIPT_MAX 131000

static int port, child_ended[2];
static char script[SCRIPT_MAX + 1];
static size_t script_length;
static pid_t job;
static int job_in = -1, job_out = -1, job_err = -1;
static char held_input[FRAME_MAX];
static size_t held_length, held_done;

void die(const char *what)
{
	fprintf(stderr, "bufferlab-agent: %s: %s\n", what, strerror(errno));
	exit(1);
}

static void write_port(const char *bytes, size_t length)
{
	while (length) {
		ssize_t done = write(port, bytes, length);
		if (done < 0 && errno == EINTR)
			continue;
		if (done < 0)
			die("write");
		bytes += done;
		length -= done;
	}
}

static void read_port(char *bytes, size_t length)
{
	while (length) {
		ssize_t done = read(port, bytes, length);
		if (done < 0 && errno == EINTR)
			continue;
		if (done <= 0)
			die("read");
		bytes += done;
		length -= done;
	}
}

static void send_frame(const char *kind, const char *payload, size_t length)
{
	static char frame[32 + FRAME_MAX];
	int header = sprintf(frame, "%s %lu\n", kind, (unsigned long)length);

	memcpy(frame + header, payload, length);
	write_port(frame, header + length);
}

static void send_ok(void)
{
	send_frame("ok", "", 0);
}

static void close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void private_pipe(int ends[2], int nonblocking_end)
{
	if (pipe(ends))
		die("pipe");
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	fcntl(ends[nonblocking_end], F_SETFL, O_NONBLOCK);
}

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd >= 0 && write(fd, text, strlen(text)) < 0)
		perror(path);
	close_once(&fd);
}

static void abandon_job(void)
{
	if (!job)
		return;
	kill(-job, SIGKILL);
	waitpid(job, NULL, 0);
	close_once(&job_in);
	close_once(&job_out);
	close_once(&job_err);
}

static void start_job(void)
{
	int in[2], out[2], err[2];

	private_pipe(in, 1);
	private_pipe(out, 0);
	private_pipe(err, 0);
	script[script_length] = '\0';
	script_length = 0;
	job = fork();
	if (job < 0)
		die("fork");
	if (job == 0) {
		setsid();
		signal(SIGPIPE, SIG_DFL);
		write_file("/proc/self/oom_score_adj", "0");
		dup2(in[0], 0);
		dup2(out[1], 1);
		dup2(err[1], 2);
		execl("/bin/sh", "sh", "-c", script, (char *)NULL);
		die("/bin/sh");
	}
	close(in[0]);
	close(out[1]);
	close(err[1]);
	job_in = in[1];
	job_out = out[0];
	job_err = err[0];
}

/* Returns how many bytes went to the host. */
static size_t forward(int *fd, const char *kind)
{
	static char bytes[FRAME_MAX];
	ssize_t length = *fd < 0 ? 0 : read(*fd, bytes, sizeof(bytes));

	if (length == 0)
		close_once(fd);
	if (length <= 0)
		return 0;
	send_frame(kind, bytes, length);
	return length;
}

/* With no reader, whatever still holds the pipe would die at its next write. */
static void discard_the_rest(int fd)
{
	char bytes[256];

	if (fd < 0 || read(fd, bytes, sizeof(bytes)) == 0 || fork())
		return;
	fcntl(fd, F_SETFL, 0);
	while (read(fd, bytes, sizeof(bytes)) > 0)
		continue;
	_exit(0);
}

/* A daemon that the job left may hold the pipe and go on writing: take only what is there. */
static void drain(int *fd, const char *kind)
{
	int waiting = 0;
	size_t sent = 1;

	if (*fd >= 0)
		ioctl(*fd, FIONREAD, &waiting);
	while (waiting > 0 && sent) {
		sent = forward(fd, kind);
		waiting -= sent;
	}
	discard_the_rest(*fd);
	close_once(fd);
}

static void feed_job(void)
{
	while (job_in >= 0 && held_done < held_length) {
		ssize_t done = write(job_in, held_input + held_done, held_length - held_done);

		if (done < 0 && errno == EAGAIN)
			return;
		if (done < 0)
			break;
		held_done += done;
	}
	held_length = held_done = 0;
	send_ok();
}

static void finish_job_if_ended(void)
{
	char text[16];
	int status;

	while (read(child_ended[0], text, sizeof(text)) > 0)
		continue;
	if (!job || waitpid(job, &status, WNOHANG) != job)
		return;
	job = 0;
	close_once(&job_in);
	if (held_length)
		feed_job();
	drain(&job_out, "out");
	drain(&job_err, "err");
	status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	send_frame("exit", text, sprintf(text, "%d", status));
}

static void send_files(char *paths)
{
	char *path;
	int fd;

	for (path = strtok(paths, "\n"); path; path = strtok(NULL, "\n")) {
		fd = open(path, O_RDONLY);
		while (forward(&fd, "data"))
			continue;
		close_once(&fd);
		send_frame("end", "", 0);
	}
}

static void serve_frame(void)
{
	static char payload[FRAME_MAX + 1];
	char header[32], kind[16];
	unsigned long length;
	size_t used = 0;

	do
		read_port(&header[used], 1);
	while (header[used++] != '\n' && used < sizeof(header) - 1);
	header[used] = '\0';
	errno = EPROTO;
	if (sscanf(header, "%15s %lu", kind, &length) != 2 || length > FRAME_MAX)
		die("frame header");
	read_port(payload, length);
	payload[length] = '\0';

	if (!strcmp(kind, "input") && length) {
		memcpy(held_input, payload, length);
		held_length = length;
		feed_job();
		return;
	}
	if (!strcmp(kind, "script") && script_length + length <= SCRIPT_MAX) {
		memcpy(script + script_length, payload, length);
		script_length += length;
	} else if (!strcmp(kind, "run")) {
		abandon_job();
		start_job();
	} else if (!strcmp(kind, "close")) {
		close_once(&job_in);
	} else if (!strcmp(kind, "read")) {
		send_files(payload);
	} else {
		die(kind);
	}
	send_ok();
}

static void on_child_ended(int signal_number)
{
	int saved = errno;

	(void)signal_number;
	if (write(child_ended[1], "", 1) < 0)
		errno = saved;
}

static void open_port(const char *path)
{
	struct termios mode;

	port = open(path, O_RDWR | O_NOCTTY);
	if (port < 0)
		die(path);
	fcntl(port, F_SETFD, FD_CLOEXEC);
	if (tcgetattr(port, &mode)) {
		unlink(path);
		return;
	}
	cfmakeraw(&mode);
	cfsetspeed(&mode, B115200);
	mode.c_cflag |= CLOCAL | CREAD;
	if (tcsetattr(port, TCSANOW, &mode))
		die(path);
}

static void watch(int fd, fd_set *set)
{
	if (fd >= 0)
		FD_SET(fd, set);
}

int main(int argc, char **argv)
{
	fd_set readable, writable;

	open_port(argc > 1 ? argv[1] : "/dev/ttyS1");
	declare_entropy();
	raise_loopback();
	private_pipe(child_ended, 0);
	signal(SIGCHLD, on_child_ended);
	signal(SIGPIPE, SIG_IGN);
	write_file("/proc/self/oom_score_adj", "-1000");
	mlockall(MCL_CURRENT);
	send_frame("hello", "", 0);

	for (;;) {
		FD_ZERO(&readable);
		FD_ZERO(&writable);
		watch(port, &readable);
		watch(child_ended[0], &readable);
		watch(job_out, &readable);
		watch(job_err, &readable);
		watch(held_length ? job_in : -1, &writable);
		if (select(32, &readable, &writable, NULL, NULL) < 0)
			continue;
		forward(&job_out, "out");
		forward(&job_err, "err");
		if (held_length)
			feed_job();
		if (FD_ISSET(child_ended[0], &readable))
			finish_job_if_ended();
		if (FD_ISSET(port, &readable))
			serve_frame();
	}
}
