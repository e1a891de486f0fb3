/* Counts the damaged records of a file, for one warning at its end. */
#ifndef TOOLS_SUPPORT_READ_LOSSES_H
#define TOOLS_SUPPORT_READ_LOSSES_H

#include "tools/support/command.h"
#include "tools/support/text.h"

#include <inttypes.h>

/* A place is the number of a line, a record or a byte. */
struct read_losses {
	uint64_t damaged_count, first_damaged_place;
};

static inline void losses_add(struct read_losses *losses, uint64_t place)
{
	if (!losses->damaged_count++)
		losses->first_damaged_place = place;
}

/* where is the words before the place: "at byte". */
static inline void losses_warn_of_damage(const struct read_losses *losses, const char *path,
					 const char *where, const char *more)
{
	if (losses->damaged_count)
		warning("%s: skipped %" PRIu64 " damaged record%s, the first %s %" PRIu64 "%s",
			path, losses->damaged_count, plural(losses->damaged_count), where,
			losses->first_damaged_place, more);
}

/* unit says what a place is. cut_place is 0 for a file that is whole. */
static inline void losses_warn(const struct read_losses *losses, const char *path, const char *unit,
			       uint64_t cut_place)
{
	char where[16];

	snprintf(where, sizeof where, "on %s", unit);
	losses_warn_of_damage(losses, path, where, cut_place ? "; the file is also cut short" : "");
	if (cut_place && !losses->damaged_count)
		warning("%s is cut short in %s %" PRIu64 "; using the records before it", path,
			unit, cut_place);
}

#endif
