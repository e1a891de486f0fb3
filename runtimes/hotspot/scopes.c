#include "runtimes/hotspot/scopes.h"

#include "runtimes/hotspot/numbers.h"

struct span {
	uint64_t start, end;
};

/* Up to HotSpot 21 the records follow the code. Later they are in two blocks outside the cache. */
static bool has_records_apart(const struct hotspot *vm)
{
	return vm->layout.immutable_data != ABSENT;
}

static struct span span_between(const struct hotspot *vm, uint64_t base, uint64_t start_field,
				uint64_t end_field)
{
	return (struct span){base + peek_int(vm, start_field), base + peek_int(vm, end_field)};
}

static struct span sites_of(const struct hotspot *vm, uint64_t header)
{
	const struct hotspot_layout *at = &vm->layout;

	if (has_records_apart(vm))
		return span_between(vm, peek_word(vm, header + at->immutable_data),
				    header + at->sites_offset, header + at->scopes_offset);
	return span_between(vm, header, header + at->sites_offset,
			    header + at->dependencies_offset);
}

static struct span scopes_of(const struct hotspot *vm, uint64_t header)
{
	const struct hotspot_layout *at = &vm->layout;

	if (has_records_apart(vm))
		return span_between(vm, peek_word(vm, header + at->immutable_data),
				    header + at->scopes_offset, header + at->immutable_size);
	return (struct span){peek_word(vm, header + at->scopes), sites_of(vm, header).start};
}

static struct span metadata_of(const struct hotspot *vm, uint64_t header)
{
	const struct hotspot_layout *at = &vm->layout;

	if (has_records_apart(vm))
		return span_between(vm, peek_word(vm, header + at->mutable_data),
				    header + at->relocation_size, header + at->mutable_size);
	return (struct span){header + peek_int(vm, header + at->metadata_offset),
			     scopes_of(vm, header).start};
}

static uint64_t span_size(struct span span)
{
	return span.end > span.start ? span.end - span.start : 0;
}

uint32_t hotspot_find_scope(const struct hotspot *vm, const struct blob *method, uint64_t pc,
			    bool or_next)
{
	const struct hotspot_layout *at = &vm->layout;
	struct span sites = sites_of(vm, method->header);
	uint64_t count = span_size(sites) / at->site_size;
	int64_t wanted = (int64_t)(pc - method->start);
	uint64_t below = 0;

	for (uint64_t limit = count; below < limit;) {
		uint64_t middle = below + (limit - below) / 2;

		if ((int64_t)peek_int(vm, sites.start + middle * at->site_size + at->site_pc) <
		    wanted)
			below = middle + 1;
		else
			limit = middle;
	}

	uint64_t site = sites.start + below * at->site_size;

	if (below == count || (!or_next && (int64_t)peek_int(vm, site + at->site_pc) != wanted))
		return NO_SCOPE;
	return (uint32_t)peek_int(vm, site + at->site_scope);
}

bool hotspot_read_scope(const struct hotspot *vm, const struct blob *method, uint32_t number,
			struct scope *scope)
{
	struct span scopes = scopes_of(vm, method->header);
	struct span metadata = metadata_of(vm, method->header);
	struct byte_stream in;

	stream_open(&in, vm->memory, scopes.start + number, span_size(scopes) - number);
	scope->caller = stream_unsigned(&in, vm);

	/* Both count from 1. For the bytecode, 0 is the method's entry, where it takes its lock. */
	uint64_t slot = (uint64_t)stream_unsigned(&in, vm) - 1;
	uint32_t index = stream_unsigned(&in, vm);

	if (in.failed || scope->caller >= number || slot >= span_size(metadata) / sizeof slot)
		return false;
	scope->index = index ? index - 1 : 0;
	scope->method = peek_word(vm, metadata.start + slot * sizeof slot);
	return true;
}

uint64_t hotspot_original_pc(const struct hotspot *vm, const struct blob *method, uint64_t pc,
			     uint64_t stack_pointer)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t header = method->header;
	bool waits =
		at->deopt_handler != ABSENT
			? pc == peek_word(vm, header + at->deopt_handler) ||
				  pc == peek_word(vm, header + at->handle_deopt_handler)
			: pc == header + peek_int(vm, header + at->deopt_offset) ||
				  pc == header + peek_int(vm, header + at->handle_deopt_offset);

	return waits ? peek_word(vm, stack_pointer + peek_int(vm, header + at->original_pc)) : pc;
}
