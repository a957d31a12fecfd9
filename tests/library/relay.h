/* Stands between one client and the test's server, in a home of its own, and loses what a test
 * tells it to. */
#ifndef TF_TEST_RELAY_H
#define TF_TEST_RELAY_H

#include "support.h"

#include <stdatomic.h>

typedef struct relay {
    tf_client *client;

    /* Set by the test. */
    atomic_int completions_to_drop; /* done/ messages */
    atomic_int replies_to_cut;      /* each is dropped, with its connection */
    atomic_bool mute_events;
    atomic_bool mute_replies;
    atomic_bool delay_replies; /* for as long as it is set */

    /* Counted by the relay. */
    atomic_int requests;
    atomic_int replies; /* before they are delayed */
    atomic_int completions_dropped;
    atomic_int completions_passed;
    atomic_int beats_passed;
    atomic_int event_connections;
} relay;

/* The server must be running. A timeout of 0 is the library's default. */
relay *relay_start(uint32_t call_timeout_ms);

#endif
