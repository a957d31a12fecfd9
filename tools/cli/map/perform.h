/* The step from map's command line to its work. It has two definitions. That of perform.c does the
 * work, and is linked into tf-cli-map alone. That of hand_over.c runs this program in tf-cli's
 * place, so that no other command pays for loading SQLite and libcsv. */
#ifndef MAP_PERFORM_H
#define MAP_PERFORM_H

#include "common/command.h"
#include "map/options.h"

/* Returns the exit code. */
int map_perform(const cli_args *args, map_options *options);

#endif
