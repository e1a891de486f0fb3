#include "tools/formats/labels.h"

#include "dwarfgen/image/description.h"
#include "runtimes/support/parse.h"
#include "tools/formats/v8-code.h"

bool is_code_range(uint64_t start, uint64_t size)
{
	return start && size && size <= LIMIT_CODE_SIZE && size <= UINT64_MAX - start;
}

/* Cuts a separator and a number off the end. */
static bool cut_number(char *text, char separator, uint32_t *number)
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

/* "NAME-INDEX-COMPILER" */
static bool describe_wasm(struct jitreg_code *code, char *label)
{
	char *compiler = strrchr(label, '-');
	uint32_t index;

	if (!compiler || (strcmp(compiler, "-liftoff") != 0 && strcmp(compiler, "-turbofan") != 0))
		return false;
	*compiler = '\0';
	cut_number(label, '-', &index);
	code->name = label;
	code->kind = JITREG_KIND_WASM;
	return true;
}

/* An "o" before the mark of the tier is for on-stack replacement, and a quote after it for code
 * that suits one closure only. */
static char *take_tier(struct jitreg_code *code, char *label)
{
	char *mark = label + (*label == 'o');

	if (*mark == '*' || *mark == '+') {
		code->kind = JITREG_KIND_OPTIMIZED;
		return mark + 1 + (mark[1] == '\'');
	}
	code->kind = *label == '^' ? JITREG_KIND_BASELINE : JITREG_KIND_INTERPRETER;
	return label + (*label == '^' || *label == '~');
}

/* "~NAME FILE:LINE:COLUMN". Before V8 11 there is no column. */
static void describe_javascript(struct jitreg_code *code, char *label)
{
	code->name = label = take_tier(code, label);
	if (!cut_number(label, ':', &code->line))
		return;
	cut_number(label, ':', &code->line);

	char *space = (char *)v8_find_separator((struct v8_text){label, strchr(label, 0)}, NULL);

	if (space) {
		*space = '\0';
		code->file = space[1] ? space + 1 : NULL;
	}
}

static bool describe_v8(struct runtime_code *result, char *label)
{
	static const char *const function_tags[] = {
		"JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:"};
	struct jitreg_code *code = &result->code;
	char *rest;

	for (size_t i = 0; i < COUNT_OF(function_tags); i++) {
		if (!(rest = after_prefix(label, function_tags[i])))
			continue;
		if (!describe_wasm(code, rest))
			describe_javascript(code, rest);
		return true;
	}
	if ((rest = after_prefix(label, "Builtin:"))) {
		code->name = rest;
		code->kind = JITREG_KIND_BUILTIN;
		result->is_embedded = true;
	} else if (after_prefix(label, "BytecodeHandler:")) {
		code->kind = JITREG_KIND_INTERPRETER;
		result->is_embedded = true;
	} else if (after_prefix(label, "RegExp:") || after_prefix(label, "RegExp.")) {
		code->kind = JITREG_KIND_REGEXP;
	} else {
		return false;
	}
	return true;
}

/* "py::NAME:FILE" stays whole: with no line, debuggers would not show the file. */
static bool describe_cpython(struct runtime_code *result, char *label)
{
	/* Newer trampolines are push rbp; mov rbp, rsp; call; pop rbp; ret, perhaps after endbr64.
	 */
	enum { FRAMED_SIZE = 8, MARKED_FRAMED_SIZE = 12 };
	const char *name = after_prefix(label, "py::");
	const char *colon = name ? strchr(name, ':') : NULL;

	if (!colon)
		return false;
	result->code.file = colon[1] ? colon + 1 : NULL;
	result->code.kind = JITREG_KIND_INTERPRETER;
	result->keeps_frame_pointer = HOST_ARCHITECTURE == &architecture_aarch64 ||
				      result->code.size == FRAMED_SIZE ||
				      result->code.size == MARKED_FRAMED_SIZE;
	return true;
}

enum producer describe_labelled_code(struct runtime_code *code, uint64_t start, uint64_t size,
				     char *label)
{
	label[strnlen(label, LIMIT_STRING_SIZE)] = '\0';
	*code = (struct runtime_code){
		.code = {.start = (const void *)(uintptr_t)start, .size = size, .name = label}};

	enum producer producer = describe_v8(code, label)	 ? PRODUCER_V8
				 : describe_cpython(code, label) ? PRODUCER_CPYTHON
								 : PRODUCER_UNKNOWN;

	code->keeps_frame_pointer |= producer == PRODUCER_V8;
	if (!*code->code.name)
		code->code.name = "(anonymous)";
	return producer;
}
