/* One object, with a line for each function and address. docs/command.md specifies it. */
#include "tools/commands/inspect/inspect.h"

#include "dwarfgen/image/used-types.h"
#include "tools/support/terms.h"
#include "tools/support/text.h"

#include <inttypes.h>

enum { JSON_VERSION = 1 };

static const char *comma(size_t index)
{
	return index ? "," : "";
}

/* Opens an object. */
static void print_declaration(const char *name, const char *file, uint32_t line)
{
	fputs("{\"name\":", stdout);
	print_json(stdout, name);
	fputs(",\"file\":", stdout);
	print_json(stdout, file);
	printf(",\"line\":%u", line);
}

static void print_stack(const struct jitreg_code *code, struct source_frame frame)
{
	fputs(",\"stack\":[", stdout);
	for (bool more = true; more;) {
		print_declaration(frame.name, frame.file, frame.line);
		printf(",\"column\":%u}", frame.column);
		more = next_outer_frame(code, &frame);
		putchar(more ? ',' : ']');
	}
}

static void print_lines(const struct jitreg_code *code)
{
	fputs(",\"lines\":[", stdout);
	for (size_t i = 0; i < code->position_count; i++) {
		const struct jitreg_position *at = &code->positions[i];

		printf("%s{\"offset\":%u,\"line\":%u,\"column\":%u,\"inlined\":%u}", comma(i),
		       at->offset, at->line, at->column, at->inlined);
	}
	putchar(']');
}

static void print_inlines(const struct jitreg_code *code)
{
	fputs(",\"inlines\":[", stdout);
	for (size_t i = 0; i < code->inline_count; i++) {
		const struct jitreg_inline *call = &code->inlines[i];

		fputs(comma(i), stdout);
		print_declaration(call->name, call->file, call->line);
		printf(",\"id\":%zu,\"parent\":%u,\"call_line\":%u,\"call_column\":%u}", i + 1,
		       call->parent, call->call_line, call->call_column);
	}
	putchar(']');
}

static void print_unwind(struct shown_function *shown)
{
	const struct architecture *target = shown->target;
	struct unwind_row row;

	printf(",\"unwind\":\"%s\",\"rules\":[", unwind_term(shown->code.unwind));
	for (size_t index = 0; next_unwind_row(&shown->rows, &row); index++) {
		printf("%s{\"start\":%u,\"end\":%u,\"cfa\":\"%s\",\"signed\":%s,\"registers\":{",
		       comma(index), row.begin, row.end, rule_term(target, &row.cfa).text,
		       row.return_signed ? "true" : "false");
		for (uint32_t i = 0, printed = 0; i < UNWIND_ROW_COLUMNS; i++)
			if (row.columns[i].kind != RULE_INITIAL)
				printf("%s\"%s\":\"%s\"", comma(printed++),
				       register_term(target, i).text,
				       rule_term(target, &row.columns[i]).text);
		fputs("}}", stdout);
	}
	putchar(']');
}

static void print_deopts(const struct jitreg_code *code)
{
	fputs(",\"deopts\":[", stdout);
	for (size_t i = 0; i < code->deopt_count; i++) {
		const struct jitreg_deopt *at = &code->deopts[i];

		printf("%s{\"id\":%u,\"offset\":%u,\"kind\":\"%s\",\"reason\":", comma(i), at->id,
		       at->offset, deopt_kind_term(at->kind));
		print_json(stdout, at->reason);
		print_stack(code, innermost_frame(code, at->inlined, at->line, at->column));
		putchar('}');
	}
	putchar(']');
}

static void print_variables(const struct architecture *target, const struct jitreg_code *code)
{
	fputs(",\"variables\":[", stdout);
	for (size_t i = 0; i < code->variable_count; i++) {
		const struct jitreg_variable *variable = &code->variables[i];

		printf("%s{\"name\":", comma(i));
		print_json(stdout, variable->name);
		printf(",\"type\":\"%s\",\"argument\":%s,\"inlined\":%u,\"locations\":[",
		       type_reference_term(variable->type).text,
		       variable->is_argument ? "true" : "false", variable->inlined);
		for (size_t k = 0; k < variable->location_count; k++) {
			const struct jitreg_location *at = &variable->locations[k];

			printf("%s{\"start\":%u,\"end\":%u,\"%s\":\"%s\"}", comma(k), at->start,
			       at->end, at->place == JITREG_PLACE_CONSTANT ? "constant" : "place",
			       location_term(target, at, type_underlying(code, variable->type))
				       .text);
		}
		fputs("]}", stdout);
	}
	putchar(']');
}

static void print_members(const struct jitreg_definition *type)
{
	fputs(",\"members\":[", stdout);
	for (size_t i = 0; i < type->member_count; i++) {
		const struct jitreg_member *member = &type->members[i];

		printf("%s{\"name\":", comma(i));
		print_json(stdout, member->name);
		if (type->form == JITREG_FORM_ENUM)
			printf(",\"value\":\"%" PRId64 "\"}", member->value);
		else
			printf(",\"type\":\"%s\",\"offset\":%" PRId64 ",\"bits\":%u}",
			       type_reference_term(member->type).text, member->value, member->bits);
	}
	putchar(']');
}

static void print_types(const struct jitreg_code *code)
{
	fputs(",\"return_type\":", stdout);
	print_json(stdout,
		   code->has_return_type ? type_reference_term(code->return_type).text : NULL);
	fputs(",\"types\":[", stdout);
	for (uint32_t i = 0; i < code->type_count; i++) {
		const struct jitreg_definition *type = &code->types[i];

		printf("%s{\"form\":\"%s\",\"name\":", comma(i), form_term(type->form));
		print_json(stdout, type->name);
		fputs(",\"type\":", stdout);
		print_json(stdout,
			   form_has_type(type->form) ? type_reference_term(type->type).text : NULL);
		printf(",\"size\":%u,\"count\":%u", type->size, type->count);
		print_members(type);
		putchar('}');
	}
	putchar(']');
}

static void begin(void)
{
	printf("{\"version\":%d,\"functions\":[", JSON_VERSION);
}

static void print_function(struct shown_function *shown, size_t index)
{
	const struct jitreg_code *code = &shown->code;

	puts(comma(index));
	print_declaration(code->name, code->file, code->line);
	printf(",\"start\":\"%p\",\"size\":%zu,\"kind\":\"%s\"", code->start, code->size,
	       kind_term(code->kind));
	print_lines(code);
	print_inlines(code);
	print_unwind(shown);
	print_deopts(code);
	print_variables(shown->target, code);
	print_types(code);
	printf(",\"prologue_size\":%zu,\"linkage_name\":", code->prologue_size);
	print_json(stdout, code->linkage_name);
	putchar('}');
}

static void begin_addresses(size_t function_count)
{
	printf("%s],\"addresses\":[", function_count ? "\n" : "");
}

static void print_address(uint64_t address, const struct jitreg_code *code,
			  struct source_frame frame, size_t index)
{
	printf("%s\n{\"address\":\"0x%" PRIx64 "\",\"function\":", comma(index), address);
	print_json(stdout, code ? code->name : NULL);
	if (code) {
		printf(",\"offset\":%" PRIu64 ",\"kind\":\"%s\"", address - (uintptr_t)code->start,
		       kind_term(code->kind));
		print_stack(code, frame);
	} else {
		fputs(",\"offset\":null,\"kind\":null,\"stack\":[]", stdout);
	}
	putchar('}');
}

static void end(void)
{
	puts("]}");
}

const struct inspect_form json_form = {begin, print_function, begin_addresses, print_address, end};
