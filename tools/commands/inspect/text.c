#include "tools/commands/inspect/inspect.h"

#include "dwarfgen/image/description.h"
#include "dwarfgen/image/used-types.h"
#include "tools/native/demangle.h"
#include "tools/support/terms.h"
#include "tools/support/text.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_name(const char *symbol, size_t width)
{
	char *name = readable_name(symbol);

	print_padded(stdout, name, width);
	free(name);
}

static void print_source(const char *file, uint32_t line, uint32_t column)
{
	if (!file) {
		fputs("(no source)", stdout);
		return;
	}
	print_text(stdout, file);
	if (line)
		printf(column ? ":%u:%u" : ":%u", line, column);
}

static void print_frame(struct source_frame frame)
{
	print_name(frame.name, 0);
	putchar(' ');
	print_source(frame.line ? frame.file : NULL, frame.line, frame.column);
	putchar('\n');
}

static void print_stack(const struct jitreg_code *code, struct source_frame frame, int indent)
{
	do {
		printf("%*s", indent, "");
		print_frame(frame);
	} while (next_outer_frame(code, &frame));
}

void print_table_head(size_t name_width)
{
	printf("%-14s  %7s  %-11s  %-*s  SOURCE\n", "START", "SIZE", "KIND", (int)name_width,
	       "NAME");
}

void print_table_row(const struct jitreg_code *code, size_t name_width)
{
	printf("%#-14" PRIxPTR "  %7zu  %-11s  ", (uintptr_t)code->start, code->size,
	       kind_term(code->kind));
	print_name(code->name, code->file ? name_width : 0);
	if (code->file) {
		fputs("  ", stdout);
		print_source(code->file, code->line, 0);
	}
	putchar('\n');
}

static void print_lines(const struct jitreg_code *code)
{
	for (size_t i = 0; i < code->position_count; i++) {
		const struct jitreg_position *at = &code->positions[i];

		printf("%s    +%-5u ", i ? "" : "  Lines\n", at->offset);
		print_frame(innermost_frame(code, at->inlined, at->line, at->column));
	}
}

static void print_inline(const struct jitreg_code *code, uint32_t id)
{
	const struct jitreg_inline *call = &code->inlines[id - 1];

	if (call->name)
		print_name(call->name, 0);
	else
		printf("(block %u)", id);
	putchar(' ');
	print_source(call->file, call->line, 0);
	if (call->name) {
		fputs(", called at ", stdout);
		print_source(description_file(code, call->parent), call->call_line,
			     call->call_column);
	}
	putchar('\n');
}

static void print_inlines(const struct jitreg_code *code)
{
	/* By inlining id. */
	struct {
		uint32_t first_child, next_sibling;
	} *links = allocate(code->inline_count + 1, sizeof *links);
	int depth = 0;

	for (uint32_t id = (uint32_t)code->inline_count; id; id--) {
		links[id].next_sibling = links[code->inlines[id - 1].parent].first_child;
		links[code->inlines[id - 1].parent].first_child = id;
	}
	if (code->inline_count)
		puts("  Inlined calls");
	for (uint32_t id = links[0].first_child; id;) {
		printf("%*s", 4 + 2 * depth, "");
		print_inline(code, id);
		if (links[id].first_child) {
			id = links[id].first_child;
			depth++;
			continue;
		}
		for (; id && !links[id].next_sibling; depth--)
			id = code->inlines[id - 1].parent;
		id = links[id].next_sibling;
	}
	free(links);
}

static void print_gap(uint64_t start, uint64_t end)
{
	if (start < end)
		printf("    +%-5" PRIu64 " (no rule)\n", start);
}

static void print_unwind(struct shown_function *shown)
{
	const struct architecture *target = shown->target;
	struct unwind_row row;
	uint32_t covered = 0;

	printf("  Unwind rules (%s)\n", unwind_term(shown->code.unwind));
	for (; next_unwind_row(&shown->rows, &row); covered = row.end) {
		print_gap(covered, row.begin);
		printf("    +%-5u cfa=%s", row.begin, rule_term(target, &row.cfa).text);
		for (uint32_t i = 0; i < UNWIND_ROW_COLUMNS; i++)
			if (row.columns[i].kind != RULE_INITIAL)
				printf(" %s=%s", register_term(target, i).text,
				       rule_term(target, &row.columns[i]).text);
		puts(row.return_signed ? " (signed)" : "");
	}
	print_gap(covered, shown->code.size);
}

static void print_deopts(const struct jitreg_code *code)
{
	for (size_t i = 0; i < code->deopt_count; i++) {
		const struct jitreg_deopt *at = &code->deopts[i];

		printf("%s    +%-5u #%u %s%s", i ? "" : "  Deopt points\n", at->offset, at->id,
		       deopt_kind_term(at->kind), at->reason ? ": " : "");
		print_text(stdout, at->reason ? at->reason : "");
		putchar('\n');
		print_stack(code, innermost_frame(code, at->inlined, at->line, at->column), 13);
	}
}

static void print_variables(const struct architecture *target, const struct jitreg_code *code)
{
	for (size_t i = 0; i < code->variable_count; i++) {
		const struct jitreg_variable *variable = &code->variables[i];

		fputs(i ? "    " : "  Variables\n    ", stdout);
		print_text(stdout, variable->name);
		printf(": %s %s of ", type_reference_term(variable->type).text,
		       variable->is_argument ? "argument" : "local");
		print_name(innermost_frame(code, variable->inlined, 0, 0).name, 0);
		if (variable->inlined && !code->inlines[variable->inlined - 1].name)
			printf(", in block %u", variable->inlined);
		putchar('\n');
		for (size_t k = 0; k < variable->location_count; k++) {
			const struct jitreg_location *at = &variable->locations[k];

			printf("      +%u to +%u  %s\n", at->start, at->end,
			       location_term(target, at, type_underlying(code, variable->type))
				       .text);
		}
	}
}

static void print_member(const struct jitreg_member *member, bool in_enum)
{
	fputs("      ", stdout);
	print_text(stdout, member->name ?: "(anonymous)");
	if (in_enum)
		printf(" = %" PRId64 "\n", member->value);
	else if (member->bits)
		printf(": %s, %u bits at bit %" PRId64 "\n", type_reference_term(member->type).text,
		       member->bits, member->value);
	else
		printf(": %s at +%" PRId64 "\n", type_reference_term(member->type).text,
		       member->value);
}

static void print_types(const struct jitreg_code *code)
{
	for (uint32_t i = 0; i < code->type_count; i++) {
		const struct jitreg_definition *type = &code->types[i];

		printf("%s    #%u %s%s", i ? "" : "  Types\n", i, form_term(type->form),
		       type->name ? " " : "");
		print_text(stdout, type->name ?: "");
		if (type->count)
			printf(": %u of %s\n", type->count, type_reference_term(type->type).text);
		else if (form_has_type(type->form))
			printf(": %s\n", type_reference_term(type->type).text);
		else
			printf(": %u bytes\n", type->size);
		for (size_t k = 0; k < type->member_count; k++)
			print_member(&type->members[k], type->form == JITREG_FORM_ENUM);
	}
}

/* A mangled name is one too. */
static void print_linkage_name(const struct jitreg_code *code)
{
	const char *symbol = code->linkage_name ?: code->name;
	char *demangled = demangle(symbol);

	if (code->linkage_name || demangled) {
		fputs("  Linkage name ", stdout);
		print_text(stdout, symbol);
		if (code->linkage_name && demangled) {
			fputs(", which is ", stdout);
			print_text(stdout, demangled);
		}
		putchar('\n');
	}
	free(demangled);
}

static void print_signature(const struct jitreg_code *code)
{
	print_linkage_name(code);
	if (code->prologue_size)
		printf("  Prologue of %zu bytes\n", code->prologue_size);
	if (code->has_return_type)
		printf("  Returns %s\n", type_reference_term(code->return_type).text);
}

static void print_function(struct shown_function *shown, size_t index)
{
	const struct jitreg_code *code = &shown->code;

	if (index)
		putchar('\n');
	print_name(code->name, 0);
	putchar(' ');
	print_source(code->file, code->line, 0);
	printf("\n  Kind %s, %zu bytes at %p\n", kind_term(code->kind), code->size, code->start);
	print_signature(code);
	print_lines(code);
	print_inlines(code);
	print_unwind(shown);
	print_deopts(code);
	print_variables(shown->target, code);
	print_types(code);
}

static bool follows_functions;

static void begin_addresses(size_t function_count)
{
	follows_functions = function_count;
}

static void print_address(uint64_t address, const struct jitreg_code *code,
			  struct source_frame frame, size_t index)
{
	printf("%s0x%" PRIx64 " is in ", follows_functions && !index ? "\n" : "", address);
	if (!code) {
		puts("no registered code");
		return;
	}
	print_name(code->name, 0);
	printf("+%" PRIu64 " (%s)\n", address - (uintptr_t)code->start, kind_term(code->kind));
	print_stack(code, frame, 2);
}

static void print_nothing(void)
{
}

const struct inspect_form text_form = {print_nothing, print_function, begin_addresses,
				       print_address, print_nothing};
