/* The outputs' defaults, which `jitreg record` shares. */
#ifndef JITREG_OUTPUTS_SETTINGS_H
#define JITREG_OUTPUTS_SETTINGS_H

#include <stdlib.h>

enum { PROFILE_DEFAULT_HERTZ = 1000, PROFILE_HIGHEST_HERTZ = 10000 };

/* $JITREG_DIR, or else the current folder. */
static inline const char *output_folder(void)
{
	const char *folder = secure_getenv("JITREG_DIR");

	return folder && *folder ? folder : ".";
}

#endif
