/* Built against a jitreg.h in which each struct NAME with SHORT_NAME defined lacks its last fields.
 * Every array has several elements, so that a wrong stride shows. */
#include <jitreg.h>

#include <stdio.h>

int main(void)
{
	static char start[32];
	struct jitreg_step steps[] = {{.offset = 1, .op = JITREG_STEP_REMEMBER},
				      {.offset = 9, .op = JITREG_STEP_RECALL}};
	struct jitreg_inline inlines[] = {
		{.name = "first", .file = "a.js", .call_line = 3},
		{.name = "second", .file = "b.js", .parent = 1, .call_line = 4}};
	struct jitreg_position positions[] = {{.offset = 2, .line = 5}, {.offset = 8, .line = 7}};
	struct jitreg_deopt deopts[] = {{.id = 1, .reason = "one"}, {.id = 2, .reason = "two"}};
	struct jitreg_location locations[] = {{.end = 4}, {.start = 4, .end = 8}};
	struct jitreg_variable variables[] = {{.name = "x", .locations = locations},
					      {.name = "y", .locations = locations}};
	struct jitreg_code code = {
		.start = start,
		.size = sizeof start,
		.name = "old",
		.file = "o.js",
		.line = 1,
		.unwind = JITREG_UNWIND_STEPS,
		.steps = steps,
		.step_count = 2,
		.positions = positions,
		.position_count = 2,
		.inlines = inlines,
		.inline_count = 2,
		.deopts = deopts,
		.deopt_count = 2,
	};
	struct jitreg_call calls[3];
	char text[256];

#ifndef SHORT_jitreg_inline
	inlines[0].call_column = 8;
	inlines[1].call_column = 9;
#endif
#ifndef SHORT_jitreg_position
	positions[1].column = 2;
	positions[1].inlined = 2;
#endif
#ifndef SHORT_jitreg_variable
	variables[1].location_count = 2;
#endif
#ifndef SHORT_jitreg_code
	code.variables = variables;
	code.variable_count = 2;
#endif
	if (jitreg_add(&code) || jitreg_deoptimized(start, 2, NULL) ||
	    jitreg_trailer_size(&code) < 0) {
		fprintf(stderr, "%s\n", jitreg_last_error());
		return 1;
	}
	for (int i = 0; i < jitreg_lookup(start + 10, calls, 3, text, sizeof text); i++)
		printf("%s %s:%u:%u ", calls[i].name, calls[i].file, calls[i].line,
		       calls[i].column);
	return 0;
}
