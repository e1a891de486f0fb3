/* V8's labels: "TAG:", and for JavaScript then its tier, name and place. */
#include "runtimes/dialects/labels.h"

#include "runtimes/support/parse.h"
#include "runtimes/v8/log/code.h"
#include "runtimes/v8/log/habits.h"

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

bool describe_v8_label(struct runtime_code *result, const struct label *whole)
{
	static const char *const function_tags[] = {
		"JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:"};
	struct jitreg_code *code = &result->code;
	char *label = whole->text, *rest;

	for (size_t i = 0; i < COUNT_OF(function_tags); i++) {
		if (!(rest = after_prefix(label, function_tags[i])))
			continue;
		if (!describe_wasm(code, rest))
			describe_javascript(code, rest);
		v8_add_habits(result, *rest == 'o' && code->kind == JITREG_KIND_OPTIMIZED);
		return true;
	}
	if ((rest = after_prefix(label, "Builtin:"))) {
		code->name = rest;
		code->kind = JITREG_KIND_BUILTIN;
	} else if (after_prefix(label, "BytecodeHandler:")) {
		code->kind = JITREG_KIND_INTERPRETER;
	} else if (after_prefix(label, "RegExp:") || after_prefix(label, "RegExp.")) {
		code->kind = JITREG_KIND_REGEXP;
	} else {
		return false;
	}
	v8_add_habits(result, false);
	return true;
}
