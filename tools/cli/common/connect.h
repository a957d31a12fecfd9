/* The process's one client. */
#ifndef CLI_CONNECT_H
#define CLI_CONNECT_H

#include <taskforge.h>

/* Connects on the first call, which the main thread makes, and ends the process if it cannot. The
 * client lasts as long as the process and is never closed, so flush what is still unsent. */
tf_client *cli_client(void);

/* The same, but it never starts a server, and connects only when a call needs one. */
tf_client *cli_client_without_start(void);

bool cli_server_is_remote(void);

#endif
