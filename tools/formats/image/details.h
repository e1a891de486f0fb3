/* Turns a function of an image back into the description that it was made from, all but its
 * unwind information. libdwarf reads the units and their files, and entry-layout.h is the key to
 * the rest. */
#ifndef TOOLS_FORMATS_IMAGE_DETAILS_H
#define TOOLS_FORMATS_IMAGE_DETAILS_H

#include "runtimes/support/intern.h"
#include "tools/formats/image/reader.h"
#include "tools/native/libdwarf-versions.h"

struct unit_files {
	char **names;
	Dwarf_Signed count;
};

/* Where a function's DWARF is. One that was being added or erased has none. */
struct function_dwarf {
	const uint8_t *unit_start;
	struct reader entries, lines;
	uint32_t unit;
};

struct type_place {
	uint32_t offset; /* Of its entry in the unit. */
	uint32_t type;	 /* enum jitreg_type */
};

struct image_details {
	const struct image_reader *image;
	struct dwarf_session dwarf;
	struct reader entries, range_lists, location_lists;
	ARRAY(struct unit_files) units;
	struct function_dwarf *functions; /* By the index in image->functions. */

	/* What the last description points to. */
	ARRAY(struct jitreg_position) positions;
	ARRAY(struct jitreg_inline) inlines;
	ARRAY(struct jitreg_deopt) deopts;
	ARRAY(struct jitreg_variable) variables;
	ARRAY(struct jitreg_location) locations;
	ARRAY(struct jitreg_definition) types;
	ARRAY(struct jitreg_member) members;
	ARRAY(struct type_place) type_places;
	struct intern_table names;
};

/* These return 0, or a negative value with the reason in problem. Call deinit either way. */
int image_details_init(struct image_details *details, const struct image_reader *image,
		       struct problem *problem);
void image_details_deinit(struct image_details *details);

/* The description is valid until the next call, and has passed description_check(). */
int image_describe(struct image_details *details, const struct image_function *function,
		   bool with_variables, struct jitreg_code *code, struct problem *problem);

/* For image_describe(). Adds the variables and types to a description that has all else. False if
 * the DWARF is damaged. */
bool image_read_variables(struct image_details *details, const struct function_dwarf *dwarf,
			  struct jitreg_code *code);

/* For the readers of entries. The text lasts as long as details. */
const char *intern_joined(struct image_details *details, const char *first, const char *second);

#endif
