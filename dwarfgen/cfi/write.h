/* Encodes the model of model.h as .eh_frame, and relocates what it has encoded.
 *
 * Every FDE starts from the state just after a call. Most refer to one common CIE at the start of
 * the section; an FDE with traits follows a CIE of its own. Addresses are absolute, so an FDE
 * stays valid wherever its image is copied. */
#ifndef DWARFGEN_CFI_WRITE_H
#define DWARFGEN_CFI_WRITE_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/cfi/model.h"

enum { CFI_COMMON_CIE_SIZE = 24 };

void cfi_write_common_cie(struct writer *out, const struct architecture *target);

/* Whether an FDE with these traits needs a CIE of its own. */
bool cfi_traits_are_special(const struct architecture *target, const struct unwind_traits *traits);

static inline void cfi_note_if_in_object(struct unwind_pointer *pointer,
					 const struct jitreg_code *code)
{
	pointer->in_object = pointer->address && pointer->address - (uintptr_t)code->start <
							 max_u64(code->size, code->object_size);
}

/* The traits of an FDE that is written from a description's own fields. */
static inline struct unwind_traits cfi_traits_of(const struct architecture *target,
						 const struct jitreg_code *code)
{
	struct unwind_traits traits = {.personality.address = (uintptr_t)code->personality,
				       .lsda.address = (uintptr_t)code->lsda,
				       .return_column = target->return_column};

	cfi_note_if_in_object(&traits.personality, code);
	cfi_note_if_in_object(&traits.lsda, code);
	return traits;
}

/* One FDE that is being written. Offsets count from the start of the code object. */
struct cfi_writer {
	struct writer *out;
	const struct architecture *target;
	size_t length_field;
	uint32_t start, offset;
	int cfa_register; /* Negative if it is not known. */
	uint64_t set_at_start[UNWIND_COLUMN_LIMIT / 64];
};

/* traits may be NULL. */
void cfi_begin_fde(struct cfi_writer *fde, struct writer *out, const struct architecture *target,
		   uint64_t code_address, uint32_t start, const struct unwind_traits *traits);
void cfi_write_change(struct cfi_writer *fde, const struct unwind_change *change);
void cfi_end_fde(struct cfi_writer *fde, uint32_t end);

/* These take one function's records, which lie at an offset of a section that has the common CIE.
 */
void cfi_relocate(uint8_t *section, uint32_t offset, uint32_t size, uint64_t code_shift);
void cfi_erase(uint8_t *section, uint32_t offset, uint32_t size);

#endif
