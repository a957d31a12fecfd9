/* All that a behaviour test needs. support_test.c shows each part in use.
 *
 * A helper that cannot do its job fails the test. What a helper returns lives until the test ends
 * and is not freed by the caller. Only the test's own thread may call one. */
#ifndef TF_TEST_SUPPORT_H
#define TF_TEST_SUPPORT_H

#include "files.h"
#include "fixture.h"
#include "gates.h"
#include "jobs.h"
#include "json.h"
#include "processes.h"
#include "random.h"
#include "server.h"
#include "text.h"

#endif
