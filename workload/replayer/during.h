/* Runs the script's `during` beside a step's clients. Only the leader calls these. */
#ifndef DURING_H
#define DURING_H

/* Before the step. Until the command has ended, no limit ends it. */
void during_prepare(void);

/* Starts the command when it is due, and notes its end. Returns whether the step must go on. */
int during_attend(double now, int are_clients_done);

/* When it is due at the latest, if that lies ahead; or else 0. */
double during_due(void);

#endif
