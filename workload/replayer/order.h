/*
 * Keeps a log's order between clients. Each runs its transactions in the order of their numbers, so
 * one number says how far it has got. A client waits only before a transaction, where it holds no
 * lock, and only for lower numbers. So the waits cannot form a ring.
 */
#ifndef ORDER_H
#define ORDER_H

/* Waits for each " CLIENT:INDEX" at the start of the text. Returns the seconds that it took. */
double order_await(const char *wanted);

void order_done(int client, int index);

#endif
