/* From the bytes of a request to a call that the ledger or the reader can take, and from a call to
 * the bytes of its reply. Knows nothing of sockets. */
#ifndef TF_ROUTES_H
#define TF_ROUTES_H

#include "model/call.h"

/* Fills in a zeroed call. False if it is refused already. The call does not borrow `data`. */
bool tf_call_open(tf_call *call, const void *data, size_t size);

/* The envelope around the call's response or refusal. It borrows from the call. */
Tf__Response tf_call_envelope(tf_call *call);

#endif
