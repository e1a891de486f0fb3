/* Names the frames of each sample, and sums samples by stack. */
#ifndef TOOLS_COMMANDS_REPORT_SAMPLES_H
#define TOOLS_COMMANDS_REPORT_SAMPLES_H

#include "tools/commands/report/data.h"

void report_count_sample(struct report *report, const struct sample_event *sample);

#endif
