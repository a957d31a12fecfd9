/* One end of the two pipes between the server and a runner. No call blocks, so neither end can
 * deadlock on a full pipe. One thread at a time. */
#ifndef TF_LINK_H
#define TF_LINK_H

#include <poll.h>
#include <stdbool.h>

#include "arena.h"

typedef struct tf_link tf_link;

enum { TF_LINK_POLL_COUNT = 2 };

/* Owns both descriptors. `launched`: a launcher such as srun relays the bytes, so they are paced
 * to avoid its stalls, and text that it prints before the first frame is skipped. */
tf_link *tf_link_open(int in_fd, int out_fd, bool launched);

/* Writes what it can at once and keeps the rest for tf_link_pump(). */
void tf_link_send(tf_link *link, const void *message);

/* The same, from an end that may well send again before it hears from the other. */
void tf_link_send_ahead(tf_link *link, const void *message);

/* Nothing is left to write, or nothing more can be. */
bool tf_link_is_flushed(const tf_link *link);

/* What to poll for, and the reads and writes that the outcome allows. Pumping returns false once
 * the input has ended or is corrupt; messages that came before can still be taken. */
void tf_link_poll_set(const tf_link *link, struct pollfd fds[TF_LINK_POLL_COUNT]);
bool tf_link_pump(tf_link *link, const struct pollfd fds[TF_LINK_POLL_COUNT]);

/* The next whole message, in the arena, or NULL. */
void *tf_link_next(tf_link *link, const ProtobufCMessageDescriptor *type, tf_arena *arena);

void tf_link_close(tf_link *link);

#endif
