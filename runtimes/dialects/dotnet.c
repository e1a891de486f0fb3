/* .NET: "TYPE [ASSEMBLY] CLASS::NAME(TYPES)[TIER]" and "stub KIND<OWNER>". On Linux every method
 * that calls another keeps the frame-pointer chain, and so do those that are compiled ahead. */
#include "runtimes/dialects/labels.h"

#include "runtimes/support/parse.h"

#include <fnmatch.h>

enum {
	REX_B = 0x41,
	POP = 0x58,
	POP_RBP = 0x5d,
	RET = 0xc3,
	SUBTRACT_FROM_RSP = 0xec,
	ADD_TO_RSP = 0xc4,
};

static const struct unlisted_code unlisted = {
	.lies_between = true, .precompiled_files = "*.dll", .chain = CHAIN_KEPT};

/* Takes "add rsp, N" or "sub rsp, N", and returns N. 0 for any other instruction. */
static uint32_t take_adjustment(struct reader *in, uint8_t operation)
{
	enum { REX_W = 0x48, WITH_BYTE = 0x83, WITH_WORD = 0x81 };
	uint8_t prefix = reader_u8(in), form = reader_u8(in);

	if (prefix != REX_W || (form != WITH_BYTE && form != WITH_WORD) ||
	    reader_u8(in) != operation)
		return 0;
	return form == WITH_BYTE ? reader_u8(in) : reader_u32(in);
}

/* The bytes that "add rsp, N; pop ...; pop rbp; ret" releases, or 0. */
static uint32_t epilogue_size(struct reader in)
{
	uint32_t size = take_adjustment(&in, ADD_TO_RSP);

	while (size) {
		uint8_t first = reader_u8(&in), opcode = first == REX_B ? reader_u8(&in) : first;

		if ((opcode & ~7) != POP)
			return 0;
		size += sizeof(uint64_t);
		if (first == POP_RBP)
			return reader_u8(&in) == RET ? size + sizeof(uint64_t) : 0;
	}
	return 0;
}

/* Code for on-stack replacement builds on the frame of the first tier, and releases both. Its own
 * link in the chain pairs the caller's frame pointer with an address in the first tier, so the
 * chain would lose the caller. */
static uint32_t inherited_frame_size(const struct jitreg_code *code)
{
	static const uint8_t link[] = {0x48, 0x8b, 0x45, 0x00, 0x50}; /* mov rax, [rbp]; push rax */
	struct reader in = reader_over(code->bytes, code->size);
	const uint8_t *first = reader_take(&in, sizeof link);

	if (!first || memcmp(first, link, sizeof link) != 0)
		return 0;

	uint32_t own_size = sizeof(uint64_t) + take_adjustment(&in, SUBTRACT_FROM_RSP);

	for (; reader_left(&in); reader_u8(&in))
		if (epilogue_size(in) > own_size)
			return epilogue_size(in) - own_size;
	return 0;
}

bool describe_dotnet_label(struct runtime_code *code, const struct label *label)
{
	const char *text = label->text;
	bool is_stub = after_prefix(text, "stub") && fnmatch("stub[ <]*<*>", text, 0) == 0;

	if (!is_stub && (!strstr(text, "] ") || fnmatch("* \\[*\\] *::*(*)*", text, 0) != 0))
		return false;
	code->unlisted = &unlisted;
	code->chain = CHAIN_KEPT;
	code->entry = ENTRY_CALL;
	if (is_stub) {
		code->code.kind = JITREG_KIND_STUB;
		code->entry = ENTRY_UNKNOWN; /* One label may stand for a block of many. */
		code->chain = CHAIN_UNKNOWN;
	} else if (strstr(text, "OSR]")) {
		code->entry = ENTRY_JUMP;
		code->chain = CHAIN_UNKNOWN;
		code->inherited_frame_size = inherited_frame_size;
	}
	return true;
}
