#define _GNU_SOURCE
#include "keeper.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define STREAMS 3

static const struct sockaddr_un address = { AF_UNIX, "/tmp/bufferlab/replay.sock" };
static int listener = -1, command = -1;

static void die(const char *what)
{
	perror(what);
	exit(1);
}

/* Sends or receives a request, with the descriptors of a command's input and outputs. */
static void pass_request(int peer, void *request, size_t size, int streams[STREAMS], int is_sent)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(STREAMS * sizeof(int))];
	} control;
	struct msghdr message;
	struct iovec part;

	part.iov_base = request;
	part.iov_len = size;
	memset(&message, 0, sizeof(message));
	message.msg_iov = &part;
	message.msg_iovlen = 1;
	message.msg_control = &control;
	message.msg_controllen = sizeof(control);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(STREAMS * sizeof(int));
	memcpy(CMSG_DATA(&control.header), streams, STREAMS * sizeof(int));
	if ((is_sent ? sendmsg(peer, &message, 0) : recvmsg(peer, &message, 0)) != (ssize_t)size)
		die("replay: passing a request");
	memcpy(streams, CMSG_DATA(&control.header), STREAMS * sizeof(int));
}

static void drop_streams(void)
{
	int nothing = open("/dev/null", O_RDWR), stream;

	for (stream = 0; stream < STREAMS; stream++)
		dup2(nothing, stream);
	close(nothing);
}

void keeper_let_go(void)
{
	drop_streams();
	close(listener);
	close(command);
}

static void keep(void *request, size_t size, void (*serve)(void *))
{
	int streams[STREAMS] = { 0 }, stream;

	setsid();
	while ((command = accept(listener, NULL, NULL)) >= 0) {
		pass_request(command, request, size, streams, 0);
		for (stream = 0; stream < STREAMS; stream++) {
			dup2(streams[stream], stream);
			close(streams[stream]);
		}
		serve(request);
		fflush(stdout);
		drop_streams();
		if (write(command, "", 1) != 1)
			break;
		close(command);
	}
	exit(1);
}

static void start_keeper(void *request, size_t size, void (*serve)(void *))
{
	pid_t keeper;

	listener = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 1) || (keeper = fork()) < 0)
		die("replay: starting the keeper");
	else if (!keeper)
		keep(request, size, serve);
	close(listener);
}

int keeper_ask(void *request, size_t size, void (*serve)(void *))
{
	int streams[STREAMS] = { 0, 1, 2 }, keeper;
	char byte;

	if (access(address.sun_path, F_OK))
		start_keeper(request, size, serve);
	keeper = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(keeper, (const struct sockaddr *)&address, sizeof(address)))
		die("replay: the kept clients are gone");
	pass_request(keeper, request, size, streams, 1);
	return read(keeper, &byte, 1) != 1;
}
