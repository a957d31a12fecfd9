/* Answers the shells' completion scripts, which call `tf-cli __complete WORD... PARTIAL`.
 *
 * The first line of the answer says what PARTIAL is:
 *   words          one of the lines that follow: a word, a tab and its description
 *   files          a file name, which the shell completes
 *   directories    a directory's name
 *   command N      part of a command line that starts at WORD number N, counted from 1 */
#ifndef CLI_COMPLETE_H
#define CLI_COMPLETE_H

#include <stddef.h>

#define CLI_COMPLETE_WORD "__complete"

/* Never starts a server. */
void cli_complete(const char *const *words, size_t count);

#endif
