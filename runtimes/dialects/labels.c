#include "runtimes/dialects/labels.h"

#include "runtimes/support/parse.h"

#include <fnmatch.h>

static const struct unlisted_code unlisted_without_chain = {.lies_between = true};

bool cut_number(char *text, char separator, uint32_t *number)
{
	char *at = strrchr(text, separator);
	char *end;

	if (!at || !isdigit((unsigned char)at[1]))
		return false;

	uint32_t value = (uint32_t)strtoul(at + 1, &end, 10);

	if (*end)
		return false;
	*at = '\0';
	*number = value;
	return true;
}

/* "py::NAME:FILE" stays whole: with no line, debuggers would not show the file. */
static bool describe_cpython(struct runtime_code *code, const struct label *label)
{
	/* Newer trampolines are push rbp; mov rbp, rsp; call; pop rbp; ret, maybe after endbr64. */
	enum { FRAMED_SIZE = 8, MARKED_FRAMED_SIZE = 12 };
	const char *name = after_prefix(label->text, "py::");
	const char *colon = name ? strchr(name, ':') : NULL;

	if (!colon)
		return false;
	code->code.file = colon[1] ? colon + 1 : NULL;
	code->code.kind = JITREG_KIND_INTERPRETER;
	/* 3.15 writes a marker in the place of the code, so that perf tells the copies apart. */
	code->code.bytes = NULL;
	code->entry = ENTRY_CALL;
	if (HOST_ARCHITECTURE == &architecture_aarch64 || label->size == FRAMED_SIZE ||
	    label->size == MARKED_FRAMED_SIZE)
		code->chain = CHAIN_KEPT;
	return true;
}

/* JavaScriptCore, in Bun: "JSC-TIER: NAME#HASH". Inline caches, exits and most thunks run in the
 * frame of the code that jumps to them. */
static bool describe_javascriptcore(struct runtime_code *code, const struct label *label)
{
	static const struct unlisted_code unlisted = {
		.lies_between = true, .may_lack_rules = true, .chain = CHAIN_KEPT};
	char *tier = after_prefix(label->text, "JSC-"), *name;

	if (!tier || !strstr(tier, ": "))
		return false;
	code->code.kind = JITREG_KIND_STUB;
	if ((name = after_prefix(tier, "Baseline: ")))
		code->code.kind = JITREG_KIND_BASELINE;
	else if ((name = after_prefix(tier, "DFG: ") ?: after_prefix(tier, "FTL: ")))
		code->code.kind = JITREG_KIND_OPTIMIZED;
	if (name) {
		*(strrchr(name, '#') ?: strchr(name, '\0')) = '\0';
		code->code.name = name;
	}
	code->unlisted = &unlisted;
	code->entry = ENTRY_PROLOGUE;
	code->chain = CHAIN_KEPT;
	return true;
}

/* YJIT: "[JIT] NAME@FILE:LINE" for each basic block. All run in the one native frame that an
 * unlisted entry has made, and --yjit-perf has that keep the chain. But nothing in a map tells
 * that from --yjit-perf=map, which does not. */
static bool describe_ruby(struct runtime_code *code, const struct label *label)
{
	char *name = after_prefix(label->text, "[JIT] ");

	if (!name)
		return false;

	char *at = strchr(name, '@');

	code->code.name = name;
	if (at && cut_number(at, ':', &code->code.line)) {
		*at = '\0';
		code->code.file = at[1] ? at + 1 : NULL;
	}
	code->unlisted = &unlisted_without_chain;
	code->entry = ENTRY_JUMP;
	code->may_replace_jump = true;
	return true;
}

/* "JIT$NAME" or "TRACE-N$NAME$LINE". Both run in the frame of the interpreter, which jumps there.
 */
static bool describe_php(struct runtime_code *code, const struct label *label)
{
	if (!after_prefix(label->text, "JIT$") &&
	    !(after_prefix(label->text, "TRACE-") && strchr(label->text, '$')))
		return false;
	code->unlisted = &unlisted_without_chain;
	code->entry = ENTRY_JUMP;
	return true;
}

/* "MODULE:NAME/ARITY", with a "$" before it in a perf map. */
static bool describe_erlang(struct runtime_code *code, const struct label *label)
{
	static const char *const patterns[] = {
		"*:*/[0-9]",	 "*:*/[0-9][0-9]", "*:*/*-CodeInfoPrologue",
		"*::codeHeader", "*::codeFooter",  "global::[a-z]*"};
	const char *name = label->text + (*label->text == '$');

	if (!strchr(name, ':') || strchr(name, '('))
		return false;
	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		if (fnmatch(patterns[i], name, 0) == 0) {
			code->code.name = name;
			/* A function's first instruction is at the end of this header. */
			code->entry =
				strstr(name, "-CodeInfo") ? ENTRY_CALL_FRAMELESS : ENTRY_PROLOGUE;
			code->chain = CHAIN_OPTIONAL;
			/* An Erlang process's oldest frame returns to here, with no call before. */
			if (after_prefix(name, "erts_beamasm:")) {
				code->entry = ENTRY_JUMP;
				code->chain = CHAIN_UNKNOWN;
			}
			return true;
		}
	}
	return false;
}

/* "CLASS:NAME (TYPES)". Each method is called, and few have a frame pointer. */
static bool describe_mono(struct runtime_code *code, const struct label *label)
{
	if (!strstr(label->text, " (") || fnmatch("*[!: ]:[!: ]* (*)", label->text, 0) != 0)
		return false;
	code->entry = ENTRY_CALL;
	return true;
}

/* jcmd's Compiler.perfmap. The interpreter moves the stack pointer of a compiled caller, so only
 * the chain, which -XX:+PreserveFramePointer keeps, leads through both. */
static bool describe_hotspot(struct runtime_code *code, const struct label *label)
{
	if (!label->has_padded_size)
		return false;
	code->entry = ENTRY_JUMP;
	code->chain = CHAIN_OPTIONAL;
	if (strcmp(label->text, "Interpreter") == 0) {
		code->code.kind = JITREG_KIND_INTERPRETER;
		code->chain = CHAIN_KEPT;
	}
	return true;
}

void describe_labelled_code(struct runtime_code *code, const struct label *label)
{
	static bool (*const dialects[])(struct runtime_code *, const struct label *) = {
		describe_v8_label,     describe_cpython, describe_javascriptcore,
		describe_ruby,	       describe_php,	 describe_hotspot,
		describe_dotnet_label, describe_erlang,	 describe_mono,
	};

	label->text[strnlen(label->text, LIMIT_STRING_SIZE)] = '\0';
	*code = code_named(label->start, label->size, label->text);
	code->code.bytes = label->bytes;
	for (size_t i = 0; i < COUNT_OF(dialects) && !dialects[i](code, label); i++)
		continue;
	if (!*code->code.name)
		code->code.name = "(anonymous)";
}
