#include "dwarfgen/image/used-types.h"

#include "dwarfgen/base/dwarf-names.h"

#include <inttypes.h>

/* lldb picks a built-in type by these names where it can, and else by encoding and size. */
const struct type_shape type_shapes[BASIC_TYPE_COUNT] = {
	[JITREG_TYPE_INT64] = {"long", DW_ATE_signed, 8},
	[JITREG_TYPE_INT32] = {"int", DW_ATE_signed, 4},
	[JITREG_TYPE_INT16] = {"short", DW_ATE_signed, 2},
	[JITREG_TYPE_INT8] = {"int8_t", DW_ATE_signed, 1},
	[JITREG_TYPE_UINT64] = {"unsigned long", DW_ATE_unsigned, 8},
	[JITREG_TYPE_UINT32] = {"unsigned int", DW_ATE_unsigned, 4},
	[JITREG_TYPE_UINT16] = {"unsigned short", DW_ATE_unsigned, 2},
	[JITREG_TYPE_UINT8] = {"uint8_t", DW_ATE_unsigned, 1},
	[JITREG_TYPE_DOUBLE] = {"double", DW_ATE_float, 8},
	[JITREG_TYPE_FLOAT] = {"float", DW_ATE_float, 4},
	[JITREG_TYPE_BOOL] = {"bool", DW_ATE_boolean, 1},
	[JITREG_TYPE_POINTER] = {"", 0, 8},
	[JITREG_TYPE_CHAR] = {"char", DW_ATE_signed_char, 1},
};

/* A fault's text starts with a field, and its caller puts the way to that field before it. */
struct search {
	const struct jitreg_code *code;
	struct used_types *used;
	uint64_t *seen; /* A bit for each definition. */
	size_t members_left, text_size;
	struct problem fault;
};

uint32_t type_underlying(const struct jitreg_code *code, uint32_t type)
{
	for (const struct jitreg_definition *it; (it = type_definition(code, type));
	     type = it->type)
		if (it->form != JITREG_FORM_TYPEDEF && it->form != JITREG_FORM_ENUM)
			break;
	return type;
}

uint64_t type_size(const struct jitreg_code *code, uint32_t type)
{
	for (uint64_t count = 1;;) {
		type = type_underlying(code, type);

		const struct jitreg_definition *it = type_definition(code, type);

		if (!it || it->form == JITREG_FORM_POINTER)
			return count * type_shapes[it ? JITREG_TYPE_POINTER : type].size;
		if (!form_has_type(it->form))
			return count * it->size;
		count = min_u64(count * it->count, UINT32_MAX);
		type = it->type;
	}
}

/* A definition must come before the index `before`. */
static int use_type(struct search *search, const char *field, uint32_t type, size_t before)
{
	uint32_t index = type - JITREG_TYPE_DEFINED;

	if (type < BASIC_TYPE_COUNT) {
		search->used->basic |= 1U << type;
		return 0;
	}
	if (type < JITREG_TYPE_DEFINED)
		return refuse(&search->fault, EINVAL, "%s is %u, no jitreg_type", field, type);
	if (index >= search->code->type_count)
		return refuse(&search->fault, EINVAL,
			      "%s is JITREG_TYPE_DEFINED + %u, but type_count is %zu", field, index,
			      search->code->type_count);
	if (index >= before)
		return refuse(&search->fault, EINVAL,
			      "%s is JITREG_TYPE_DEFINED + %u, but only a pointer to a struct or "
			      "union may refer to a type that is not earlier",
			      field, index);
	if (!(search->seen[index / 64] >> index % 64 & 1))
		WRITER_PUSH(&search->used->defined, ((struct used_type){.index = index}));
	search->seen[index / 64] |= UINT64_C(1) << index % 64;
	return 0;
}

static int check_name(struct search *search, const char *name, bool is_required)
{
	size_t size = name ? strnlen(name, LIMIT_STRING_SIZE + 1) : 0;

	search->text_size += size;
	if (is_required && !size)
		return refuse(&search->fault, EINVAL, "name is %s", name ? "empty" : "NULL");
	if (size > LIMIT_STRING_SIZE)
		return refuse(&search->fault, E2BIG, "name is longer than the limit of %d bytes",
			      LIMIT_STRING_SIZE);
	if (search->text_size > LIMIT_ARRAY_TEXT)
		return refuse(&search->fault, E2BIG,
			      "name takes the strings in types past the limit of %d bytes",
			      LIMIT_ARRAY_TEXT);
	return 0;
}

static int within(struct search *search, int result, const char *array, size_t index)
{
	if (result) {
		struct problem inner = search->fault;

		refuse(&search->fault, 0, "%s[%zu].%s", array, index, inner.text);
	}
	return result;
}

static int use_members(struct search *search, uint32_t index)
{
	const struct jitreg_definition *it = &search->code->types[index];
	bool is_enum = it->form == JITREG_FORM_ENUM;
	int result = check_array(it->members, "members", it->member_count, "member_count",
				 search->members_left, &search->fault);

	search->members_left -= it->member_count;
	for (size_t i = 0; !result && i < it->member_count; i++) {
		result = check_name(search, it->members[i].name, is_enum);
		if (!result && !is_enum)
			result = use_type(search, "type", it->members[i].type, index);
		within(search, result, "members", i);
	}
	return result;
}

static int use_definition(struct search *search, uint32_t index)
{
	const struct jitreg_code *code = search->code;
	const struct jitreg_definition *it = &code->types[index];
	bool has_members = form_has_fields(it->form) || it->form == JITREG_FORM_ENUM;
	bool needs_name = it->form == JITREG_FORM_TYPEDEF || it->form == JITREG_FORM_HOST;

	if (it->form > JITREG_FORM_HOST)
		return refuse(&search->fault, EINVAL, "form is %u, no jitreg_form", it->form);
	if (it->member_count && !has_members)
		return refuse(
			&search->fault, EINVAL,
			"member_count is %zu, but only structs, unions and enums have members",
			it->member_count);
	if (it->name && !has_members && !needs_name)
		return refuse(&search->fault, EINVAL,
			      "name is set, but arrays, vectors and pointers get one by a typedef");

	int result = check_name(search, it->name, needs_name) ?: use_members(search, index);

	if (result || !form_has_type(it->form))
		return result;

	uint32_t target = it->type - JITREG_TYPE_DEFINED;
	bool may_be_later = it->form == JITREG_FORM_POINTER && target < code->type_count &&
			    !form_has_type(code->types[target].form);

	return use_type(search, "type", it->type, may_be_later ? SIZE_MAX : index);
}

static bool is_integer(uint32_t type)
{
	return type <= JITREG_TYPE_UINT8 || type == JITREG_TYPE_BOOL || type == JITREG_TYPE_CHAR;
}

static int check_field(struct search *search, const struct jitreg_member *field, uint32_t size)
{
	const struct jitreg_code *code = search->code;
	uint64_t own_size = type_size(code, field->type);
	uint64_t room = field->bits ? 8 * (uint64_t)size : size;
	uint64_t taken = field->bits ?: own_size;
	const char *unit = field->bits ? "bits" : "bytes";

	if (field->bits &&
	    (field->bits > 8 * own_size || !is_integer(type_underlying(code, field->type))))
		return refuse(&search->fault, EINVAL,
			      "bits is %u, but its type is no integer of that many", field->bits);
	if (taken > room || (uint64_t)field->value > room - taken)
		return refuse(&search->fault, EINVAL,
			      "value is %" PRId64 ", which puts its %" PRIu64
			      " %s outside the type's %" PRIu64,
			      field->value, taken, unit, room);
	return 0;
}

/* All earlier types have passed this check. */
static int check_layout(struct search *search, uint32_t index)
{
	const struct jitreg_code *code = search->code;
	const struct jitreg_definition *it = &code->types[index];
	uint32_t depth = 0;
	int result = 0;

	/* Debuggers read such a chain recursively. */
	for (uint32_t link = JITREG_TYPE_DEFINED + index;
	     link >= JITREG_TYPE_DEFINED &&
	     form_has_type(code->types[link - JITREG_TYPE_DEFINED].form);
	     link = code->types[link - JITREG_TYPE_DEFINED].type)
		if (++depth > LIMIT_TYPE_DEPTH)
			return refuse(&search->fault, E2BIG,
				      "type starts a chain of more than the limit of %d types",
				      LIMIT_TYPE_DEPTH);

	uint64_t size = type_size(code, JITREG_TYPE_DEFINED + index);

	if (size > LIMIT_TYPE_SIZE)
		return refuse(&search->fault, E2BIG, "%s is %u, which passes the limit of %d bytes",
			      depth ? "count" : "size", depth ? it->count : it->size,
			      LIMIT_TYPE_SIZE);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is an element of an array. */
	if (it->form == JITREG_FORM_ENUM && !is_integer(it->type))
		return refuse(&search->fault, EINVAL, "type is %u, but an enum's is an integer",
			      it->type);
	if (it->form == JITREG_FORM_VECTOR && it->type > JITREG_TYPE_FLOAT)
		return refuse(&search->fault, EINVAL, "type is %u, but a vector's is a number",
			      it->type);
	if (it->form == JITREG_FORM_VECTOR && !it->count)
		return refuse(&search->fault, EINVAL, "count is 0, but a vector has elements");
	for (size_t i = 0; !result && form_has_fields(it->form) && i < it->member_count; i++)
		result = within(search, check_field(search, &it->members[i], it->size), "members",
				i);
	return result;
}

static int compare_used(const void *left, const void *right)
{
	return (load_u32(left) > load_u32(right)) - (load_u32(left) < load_u32(right));
}

static int find_types(struct search *search)
{
	const struct jitreg_code *code = search->code;
	struct writer *defined = &search->used->defined;
	int result = 0;

	if (code->has_return_type)
		result = use_type(search, "return_type", code->return_type, SIZE_MAX);
	for (size_t i = 0; !result && i < code->variable_count; i++)
		result = within(search, use_type(search, "type", code->variables[i].type, SIZE_MAX),
				"variables", i);
	/* The list grows as it is read. */
	for (size_t i = 0; !result && i < WRITER_COUNT(defined, struct used_type); i++) {
		uint32_t index = WRITER_ITEMS(defined, struct used_type)[i].index;

		result = within(search, use_definition(search, index), "types", index);
	}
	if (result || defined->error)
		return result ?: refuse_no_memory(&search->fault);
	if (!code->types)
		return 0;

	struct used_type *list = WRITER_ITEMS(defined, struct used_type);
	size_t count = WRITER_COUNT(defined, struct used_type);

	if (count)
		qsort(list, count, sizeof *list, compare_used);
	for (size_t i = 0; !result && i < count; i++)
		result =
			within(search, check_layout(search, list[i].index), "types", list[i].index);
	return result;
}

int used_types_init(struct used_types *used, const struct jitreg_code *code,
		    struct problem *problem)
{
	struct search search = {.code = code, .used = used, .members_left = LIMIT_ELEMENTS};
	int result = check_array(code->types, "types", code->type_count, "type_count", LIMIT_TYPES,
				 problem);

	*used = (struct used_types){0};
	if (result)
		return result;
	search.seen = calloc(code->type_count / 64 + 1, sizeof *search.seen);
	if (!search.seen)
		return refuse_no_memory(problem);
	result = find_types(&search);
	if (result)
		*problem = search.fault;
	free(search.seen);
	return result;
}

void used_types_deinit(struct used_types *used)
{
	writer_deinit(&used->defined);
}
