/* Gates hold tasks without sleeping. A task waits at one by running `hold GATE [EXIT_CODE]`, which
 * is on PATH. Each gate is a FIFO, and each newline written to it lets one task through. */
#ifndef TF_TEST_GATES_H
#define TF_TEST_GATES_H

#include "fixture.h"

void gate_create(const char *name);
/* Lets `count` tasks through, now or when they arrive. */
void gate_release(const char *name, size_t count);
/* Lets all through, up to some thousands. */
void gate_open(const char *name);

/* How many have arrived so far, and their task ids, a line each in order of arrival. */
size_t gate_arrivals(const char *name);
const char *gate_visitors(const char *name);
/* Waits until at least `count` have arrived. */
void gate_await(const char *name, size_t count);

#endif
