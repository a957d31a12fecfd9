/* The test's side of the faulty programs. A test program that uses this sits in their folder, so
 * the server that its clients start is the faulty one. */
#ifndef TF_TEST_MACHINE_H
#define TF_TEST_MACHINE_H

#include "injected/panel.h"

/* Call it before the server starts. The panel lives until the test ends. */
fault_panel *faults_install(void);

/* From now on, what is synced is kept for a power cut. Call it before the home exists. */
void power_cut_prepare(fault_panel *faults);
/* Ends every process at once, drops all that was not synced, and changes the boot id. */
void power_cut(fault_panel *faults);

#endif
