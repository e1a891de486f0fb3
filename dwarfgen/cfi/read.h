/* Decodes .eh_frame from any producer, ours included, into the model of model.h.
 *
 * It reads nothing outside the bytes given, allocates nothing and is async-signal-safe. So a
 * failure is a constant text, which finishes the sentence "the record at offset N ...". */
#ifndef DWARFGEN_CFI_READ_H
#define DWARFGEN_CFI_READ_H

#include "dwarfgen/base/reader.h"
#include "dwarfgen/cfi/model.h"

struct cfi_section {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* What pc-relative pointers take bytes to be. */
};

enum cfi_record_kind { CFI_TERMINATOR, CFI_CIE, CFI_FDE };

struct cfi_record {
	enum cfi_record_kind kind;
	size_t next;	    /* The offset of the next record. */
	size_t cie;	    /* For an FDE, the offset of its CIE. */
	struct reader body; /* After the CIE id or pointer. */
};

/* An FDE with what its CIE adds. */
struct cfi_fde {
	uint64_t start, size;
	struct unwind_traits traits;
	struct reader initial_rules, rules;
	uint32_t code_alignment;
	int32_t data_alignment;
	uint8_t address_encoding, lsda_encoding;
	bool has_data; /* An FDE has augmentation data. */
	uint64_t bias; /* Turns a pointer to a byte of the section into its address. */
};

const char *cfi_read_record(const struct cfi_section *section, size_t offset,
			    struct cfi_record *record);
const char *cfi_read_fde(const struct cfi_section *section, const struct cfi_record *record,
			 struct cfi_fde *fde);

/* The same, if fde already has what a CIE with the same bytes gave. */
const char *cfi_read_next_of_cie(const struct cfi_record *record, struct cfi_fde *fde);

/* Reads the next well-formed FDE from *offset on, and moves that past it. */
bool cfi_next_fde(const struct cfi_section *section, size_t *offset, struct cfi_fde *fde);

/* Finds the FDE that covers an address, among the records that start from offset up to end. */
bool cfi_find_fde(const struct cfi_section *section, size_t offset, size_t end, uint64_t address,
		  struct cfi_fde *fde);

/* Reads a pointer in a DW_EH_PE encoding, leaving any indirection to the caller. */
const char *cfi_read_pointer(struct reader *in, uint8_t encoding, uint64_t bias, uint64_t *pointer);

/* The changes of fde->initial_rules or fde->rules. Offsets count from the FDE's start, and the
 * stream ends at the FDE's end. */
struct cfi_changes {
	const struct cfi_fde *fde;
	struct reader in;
	uint64_t offset;
	const char *error;
};

static inline struct cfi_changes cfi_changes_of(const struct cfi_fde *fde, struct reader rules)
{
	return (struct cfi_changes){.fde = fde, .in = rules};
}

/* False at the end and on an error. */
bool cfi_next_change(struct cfi_changes *changes, struct unwind_change *change);

/* What RULE_INITIAL returns a column to. */
struct cfi_initial {
	uint32_t set; /* A bit for each column that the CIE has a rule for. */
	struct unwind_rule rules[UNWIND_ROW_COLUMNS];
};

/* Changes a row by the CIE's rules, which also go into initial, or by the FDE's own. */
const char *cfi_apply_rules(const struct cfi_fde *fde, bool is_cie, uint32_t offset,
			    struct cfi_initial *initial, struct unwind_row *row);

/* The row in force at an offset from the FDE's start. */
const char *cfi_row_at(const struct cfi_fde *fde, uint32_t offset, struct unwind_row *row);

#endif
