/* Lets one process, and so its clients' connections, serve several commands. */
#ifndef KEEPER_H
#define KEEPER_H

#include <stddef.h>

/*
 * Has the keeper call `serve` with a copy of the request, and with this command's input and
 * outputs. The first command starts the keeper. Returns 0 if `serve` returned, and 1 if it exited.
 */
int keeper_ask(void *request, size_t size, void (*serve)(void *request));

/* For a child of the keeper, which must not hold on to a command's input, outputs or socket. */
void keeper_let_go(void);

#endif
