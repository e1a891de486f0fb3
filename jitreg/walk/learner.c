#include "jitreg/walk/learner.h"

#include "jitreg/walk/cached-step.h"
#include "jitreg/walk/findings.h"

void learner_begin(struct learner *learner)
{
	pin_begin(&learner->pin);
	learner->library.start = learner->library.size = learner->skim.cie_size = 0;
}

void learner_end(struct learner *learner)
{
	pin_end(&learner->pin);
}

static bool skim_between(struct learner *learner, const struct cfi_section *frames, size_t offset,
			 size_t end, uint64_t address)
{
	return cfi_skim_row(&learner->skim, frames, offset, end, address,
			    BIT(HOST_SP) | BIT(HOST_FP) | BIT(HOST_RETURN), &learner->row);
}

static bool skim_function(void *learner, const struct cfi_section *frames, size_t offset,
			  uint64_t address)
{
	return skim_between(learner, frames, offset, frames->size, address);
}

OUT_OF_LINE static bool open_library(struct learner *learner, uint64_t address)
{
	struct library library;

	learner->library.size = 0;
	if (!library_locate(address, &library) ||
	    !library_index(&library, &learner->library.index, &learner->library.frames) ||
	    !learner->library.index.count)
		return false;
	learner->library.start = library.start;
	learner->library.size = library.end - library.start;
	learner->library.is_permanent = library_is_permanent(&library);
	learner->library.identity = learner->library.is_permanent ? 0 : library_identity(&library);
	return true;
}

static bool skim_library(struct learner *learner, uint64_t address, struct findings *found)
{
	if (address - learner->library.start >= learner->library.size &&
	    !open_library(learner, address))
		return false;
	if (!learner->library.is_permanent)
		tie_to_library(found, learner->library.identity);

	uint64_t offset = frame_index_search(&learner->library.index, address);

	return skim_between(learner, &learner->library.frames, offset, offset + 1, address);
}

bool learn_rule(struct learner *learner, uint64_t instruction)
{
	struct findings found;

	find_registered(&found, instruction, &learner->pin, skim_function, learner);
	if (!(found.note ? found.has_rules : skim_library(learner, instruction, &found)) ||
	    !found.may_cache || !is_ordinary_frame(&learner->skim.fde.traits) ||
	    !row_compress(&learner->row, &found.rule))
		return false;
	rule_cache_store(instruction, &found.rule, NULL);
	return true;
}
