#include "runtimes/dialects/dump.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/read.h"
#include "runtimes/dialects/labels.h"
#include "runtimes/support/parse.h"
#include "runtimes/v8/log/habits.h"

#define V8_PADDING 0xdeadbeef

enum { EH_FRAME_HDR_VERSION = 1 };

struct waiting_records {
	struct record_body debug, frames;
};

static void swap_bodies(struct record_body *a, struct record_body *b)
{
	struct record_body first = *a;

	*a = *b;
	*b = first;
}

void dump_describer_init(struct dump_describer *describer, const struct jitdump_header *header)
{
	*describer = (struct dump_describer){
		.lines.writer = header->padding == V8_PADDING ? LINES_OF_V8 : LINES_UNDECIDED,
		.waiting.value_size = sizeof(struct waiting_records),
	};
}

void dump_describer_deinit(struct dump_describer *describer)
{
	for (uint32_t i = 0; i < intern_count(&describer->waiting); i++) {
		struct waiting_records *records = intern_value(&describer->waiting, i);

		free(records->debug.bytes.items);
		free(records->frames.bytes.items);
	}
	intern_deinit(&describer->waiting);
	free(describer->debug.bytes.items);
	free(describer->unwinding.bytes.items);
	free(describer->taken_debug.bytes.items);
	free(describer->taken_frames.bytes.items);
	dump_lines_deinit(&describer->lines);
}

bool dump_take_fields(struct reader *in, void *record, size_t size)
{
	enum { HEADER_SIZE = sizeof(struct jitdump_record) };
	const uint8_t *bytes = reader_take(in, size - HEADER_SIZE);

	if (bytes)
		memcpy((uint8_t *)record + HEADER_SIZE, bytes, size - HEADER_SIZE);
	return bytes != NULL;
}

static struct waiting_records *waiting_for(struct dump_describer *describer, uint64_t address)
{
	return intern_value_of(&describer->waiting, &address, sizeof address);
}

/* 0 if there is no record. */
static uint64_t address_of_debug(const struct record_body *body)
{
	struct reader in = body_reader(body);

	return reader_u64(&in);
}

bool dump_take_debug(struct dump_describer *describer, struct record_body *body)
{
	uint64_t earlier = address_of_debug(&describer->debug);

	if (body->bytes.count < sizeof(struct jitdump_debug_info) - sizeof(struct jitdump_record))
		return false;
	if (earlier && earlier != address_of_debug(body))
		swap_bodies(&waiting_for(describer, earlier)->debug, &describer->debug);
	swap_bodies(&describer->debug, body);
	return true;
}

/* Gives each FDE, behind a copy of its CIE, to the code at its address. */
static bool share_out_frames(struct dump_describer *describer, const struct cfi_section *section)
{
	enum { MOST_CIE_SIZE = 256 };
	struct cfi_record record, cie;
	struct cfi_fde fde;

	for (size_t at = 0; at < section->size; at = record.next) {
		if (cfi_read_record(section, at, &record))
			return false;
		if (record.kind == CFI_TERMINATOR)
			break;
		if (record.kind == CFI_CIE)
			continue;
		if (cfi_read_fde(section, &record, &fde) ||
		    cfi_read_record(section, record.cie, &cie) ||
		    cie.next - record.cie > MOST_CIE_SIZE)
			return false;

		struct record_body *frames = &waiting_for(describer, fde.start)->frames;
		uint32_t cie_pointer = cie.next - record.cie + sizeof(uint32_t);

		frames->bytes.count = 0;
		ARRAY_APPEND(&frames->bytes, section->bytes + record.cie, cie.next - record.cie);
		ARRAY_APPEND(&frames->bytes, section->bytes + at, record.next - at);
		memcpy(frames->bytes.items + cie_pointer, &cie_pointer, sizeof cie_pointer);
	}
	return true;
}

/* Where an .eh_frame_hdr says that .eh_frame is, or 0 if that is relative to its unknown place. */
static uint64_t absolute_address(struct reader header)
{
	uint8_t encoding = reader_u32(&header) >> 8;

	return encoding == DW_EH_PE_sdata8 || encoding == DW_EH_PE_udata8 ||
			       encoding == DW_EH_PE_absptr
		       ? reader_u64(&header)
		       : 0;
}

/* The specification has .eh_frame_hdr first, but perf reads it last, and so most write it. No
 * .eh_frame starts with the byte that is the header's version. */
bool dump_take_unwinding(struct dump_describer *describer, struct record_body *body)
{
	struct reader in = body_reader(body);
	struct jitdump_unwinding_info info;

	describer->unwinding.bytes.count = 0;
	if (!dump_take_fields(&in, &info, sizeof info) || info.size > reader_left(&in) ||
	    info.header_size > info.size)
		return false;

	struct cfi_section section = {in.at, info.size - info.header_size, 0};

	if (section.size && info.header_size && *in.at == EH_FRAME_HDR_VERSION) {
		section.bytes += info.header_size;
		section.address = absolute_address(reader_over(in.at, info.header_size));
	}
	if (section.address)
		return share_out_frames(describer, &section);
	ARRAY_APPEND(&describer->unwinding.bytes, section.bytes, section.size);
	return true;
}

static void take_waiting(struct record_body *taken, struct record_body *newest, bool newest_fits,
			 struct record_body *waiting)
{
	taken->bytes.count = 0;
	if (newest_fits)
		swap_bodies(taken, newest);
	else if (waiting)
		swap_bodies(taken, waiting);
	if (waiting) {
		free(waiting->bytes.items);
		*waiting = (struct record_body){0};
	}
}

static void take_records_for(struct dump_describer *describer, uint64_t start)
{
	uint32_t number = intern_find(&describer->waiting, &start, sizeof start);
	struct waiting_records *waiting =
		number == NOT_INTERNED ? NULL : intern_value(&describer->waiting, number);

	take_waiting(&describer->taken_debug, &describer->debug,
		     address_of_debug(&describer->debug) == start,
		     waiting ? &waiting->debug : NULL);
	take_waiting(&describer->taken_frames, &describer->unwinding,
		     describer->unwinding.bytes.count, waiting ? &waiting->frames : NULL);
}

/* Julia tells of some code before it has copied it there. No function starts with zeros. */
static bool are_real_bytes(const uint8_t *bytes, size_t size)
{
	static const uint8_t zeros[4];

	return memcmp(bytes, zeros, min_u64(size, sizeof zeros)) != 0;
}

bool dump_describe_load(struct dump_describer *describer, struct record_body *body,
			struct runtime_code *code)
{
	struct reader in = body_reader(body);
	struct jitdump_load load;

	*code = (struct runtime_code){0};
	if (!dump_take_fields(&in, &load, sizeof load))
		return false;
	take_records_for(describer, load.start);

	char *text = (char *)take_string(&in);
	const uint8_t *bytes = reader_take(&in, load.size);

	if (in.failed || !is_code_range(load.start, load.size))
		return !in.failed && !load.size;
	/* V8 writes a name whole, even if it has a zero byte. Nothing follows its code. */
	if (describer->lines.writer == LINES_OF_V8)
		bytes = in.end - load.size;
	describe_labelled_code(
		code, &(struct label){text, load.start, load.size,
				      .bytes = are_real_bytes(bytes, load.size) ? bytes : NULL});
	if (describer->lines.writer == LINES_OF_V8 && !code->unlisted)
		v8_add_habits(code, false);
	if (describer->taken_frames.bytes.count) {
		code->code.unwind = JITREG_UNWIND_EH_FRAME;
		code->code.eh_frame = describer->taken_frames.bytes.items;
		code->code.eh_frame_size = describer->taken_frames.bytes.count;
		code->code.eh_frame_address = load.start + align_up(load.size, 8);
	}
	in = body_reader(&describer->taken_debug);
	return !reader_u64(&in) || dump_lines_add(&describer->lines, code, in);
}
