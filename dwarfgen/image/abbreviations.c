#include "dwarfgen/image/abbreviations.h"

#include "dwarfgen/base/dwarf-names.h"

#define ULEB2(value) (((value)&0x7f) | 0x80), ((value) >> 7)
#define ULEB3(value) (((value)&0x7f) | 0x80), ULEB2((value) >> 7)

/* clang-format off */
#define FILLER ULEB3(DW_TAG_lo_user), DW_CHILDREN_no, ULEB2(DW_AT_lo_user), DW_FORM_block4
#define NAME DW_AT_name, DW_FORM_strp
#define LINKAGE_NAME DW_AT_linkage_name, DW_FORM_strp
#define HIDDEN_NAME ULEB2(DW_AT_lo_user), DW_FORM_strp
#define TYPE DW_AT_type, DW_FORM_ref4
#define RESULT TYPE, DW_AT_prototyped, DW_FORM_flag_present
#define VARIABLE NAME, TYPE, DW_AT_location, DW_FORM_sec_offset
#define COMPOUND DW_AT_byte_size, DW_FORM_data4, DW_AT_decl_column, DW_FORM_data2
#define DECLARATION(name) \
	DW_AT_decl_line, DW_FORM_data4, \
	name, DW_FORM_strp, \
	DW_AT_decl_file, DW_FORM_data2, \
	DW_AT_external, DW_FORM_flag_present
#define FUNCTION(name) DECLARATION(name), DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4
#define PARENT(name) \
	DW_TAG_subprogram, DW_CHILDREN_yes, FUNCTION(name), DW_AT_frame_base, DW_FORM_exprloc
#define ABSTRACT \
	DW_TAG_subprogram, DW_CHILDREN_no, DECLARATION(DW_AT_name), DW_AT_inline, DW_FORM_data1

/* Any function may be copied into a unit of C++, where debuggers decorate a name that has no linkage
 * name. So there, a lone name is given as a linkage name. But lldb evaluates variables only in a
 * function that has both, so one with variables has its name twice. A unit of C hides the second.
 * Inlined calls are never decorated. */
#define BASIC(name) \
	ABBREV_UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes, \
		DW_AT_stmt_list, DW_FORM_sec_offset, \
		DW_AT_name, DW_FORM_line_strp, \
		DW_AT_low_pc, DW_FORM_addr, \
		DW_AT_high_pc, DW_FORM_addr, \
		DW_AT_language, DW_FORM_data1, \
		DW_AT_producer, DW_FORM_string, 0, 0, \
	ABBREV_FILLER, FILLER, 0, 0, \
	ABBREV_FUNCTION, DW_TAG_subprogram, DW_CHILDREN_no, FUNCTION(name), 0, 0, \
	ABBREV_PARENT_FUNCTION, PARENT(name), 0, 0, \
	ABBREV_ABSTRACT, ABSTRACT, 0, 0, \
	ABBREV_INLINED, DW_TAG_inlined_subroutine, DW_CHILDREN_yes, \
		DW_AT_abstract_origin, DW_FORM_ref4, \
		DW_AT_ranges, DW_FORM_sec_offset, \
		DW_AT_call_file, DW_FORM_data2, \
		DW_AT_call_line, DW_FORM_data4, \
		DW_AT_call_column, DW_FORM_data4, 0, 0

#define VARIABLES(linkage_name) \
	ABBREV_LINKED_FUNCTION, PARENT(DW_AT_name), linkage_name, 0, 0, \
	ABBREV_PARAMETER, DW_TAG_formal_parameter, DW_CHILDREN_no, VARIABLE, 0, 0, \
	ABBREV_VARIABLE, DW_TAG_variable, DW_CHILDREN_no, VARIABLE, 0, 0, \
	ABBREV_BASE_TYPE, DW_TAG_base_type, DW_CHILDREN_no, NAME, \
		DW_AT_encoding, DW_FORM_data1, \
		DW_AT_byte_size, DW_FORM_data1, 0, 0, \
	ABBREV_POINTER_TYPE, DW_TAG_pointer_type, DW_CHILDREN_no, \
		DW_AT_byte_size, DW_FORM_data1, 0, 0

/* lldb takes two structs of a unit of C++ for one if they agree in name and size, although each
 * function has its own. So there, only the typedef that follows a struct shows its name. */
#define EXTENDED(linkage_name, tag) \
	ABBREV_NAMESAKE, ULEB3(TAG_NAMESAKE), DW_CHILDREN_no, VARIABLE, 0, 0, \
	ABBREV_STRETCH, DW_TAG_lexical_block, DW_CHILDREN_yes, \
		DW_AT_ranges, DW_FORM_sec_offset, 0, 0, \
	ABBREV_BLOCK, DW_TAG_lexical_block, DW_CHILDREN_yes, \
		DW_AT_ranges, DW_FORM_sec_offset, 0, 0, \
	ABBREV_HEAD, FILLER, 0, 0, \
	ABBREV_TYPED_FUNCTION, PARENT(DW_AT_name), linkage_name, RESULT, 0, 0, \
	ABBREV_STRUCT, DW_TAG_structure_type, DW_CHILDREN_yes, tag, COMPOUND, 0, 0, \
	ABBREV_UNION, DW_TAG_union_type, DW_CHILDREN_yes, tag, COMPOUND, 0, 0, \
	ABBREV_ENUM, DW_TAG_enumeration_type, DW_CHILDREN_yes, NAME, COMPOUND, TYPE, 0, 0, \
	ABBREV_MEMBER, DW_TAG_member, DW_CHILDREN_no, NAME, TYPE, \
		DW_AT_data_member_location, DW_FORM_data4, 0, 0, \
	ABBREV_BIT_FIELD, DW_TAG_member, DW_CHILDREN_no, NAME, TYPE, \
		DW_AT_data_bit_offset, DW_FORM_data4, \
		DW_AT_bit_size, DW_FORM_data1, 0, 0, \
	ABBREV_ENUMERATOR, DW_TAG_enumerator, DW_CHILDREN_no, NAME, \
		DW_AT_const_value, DW_FORM_data8, 0, 0, \
	ABBREV_ARRAY, DW_TAG_array_type, DW_CHILDREN_yes, TYPE, 0, 0, \
	ABBREV_VECTOR, DW_TAG_array_type, DW_CHILDREN_yes, TYPE, \
		ULEB2(DW_AT_GNU_vector), DW_FORM_flag_present, 0, 0, \
	ABBREV_SUBRANGE, DW_TAG_subrange_type, DW_CHILDREN_no, DW_AT_count, DW_FORM_data4, 0, 0, \
	ABBREV_POINTER_TO, DW_TAG_pointer_type, DW_CHILDREN_no, TYPE, 0, 0, \
	ABBREV_TYPEDEF, DW_TAG_typedef, DW_CHILDREN_no, NAME, TYPE, 0, 0, \
	ABBREV_TAG, DW_TAG_typedef, DW_CHILDREN_no, NAME, TYPE, 0, 0, \
	ABBREV_DECLARATION, DW_TAG_structure_type, DW_CHILDREN_no, NAME, \
		DW_AT_byte_size, DW_FORM_data4, \
		DW_AT_declaration, DW_FORM_flag_present, 0, 0

#define ALL_OF_C BASIC(DW_AT_name), VARIABLES(HIDDEN_NAME), EXTENDED(HIDDEN_NAME, NAME)
#define CPLUSPLUS \
	BASIC(DW_AT_linkage_name), VARIABLES(LINKAGE_NAME), EXTENDED(LINKAGE_NAME, HIDDEN_NAME), \
	ABBREV_LINKED_ABSTRACT, ABSTRACT, LINKAGE_NAME, 0, 0, \
	ABBREV_NAMESPACE, DW_TAG_namespace, DW_CHILDREN_yes, NAME, 0, 0
/* clang-format on */

#define SIZE_OF(...) sizeof((const uint8_t[]){__VA_ARGS__})

const uint8_t abbreviation_tables[] = {ALL_OF_C, 0, CPLUSPLUS, 0};

const uint16_t abbreviations_size[DIALECT_COUNT] = {
	[DIALECT_BASIC] = SIZE_OF(BASIC(DW_AT_name), 0),
	[DIALECT_VARIABLES] = SIZE_OF(BASIC(DW_AT_name), VARIABLES(HIDDEN_NAME), 0),
	[DIALECT_EXTENDED] = SIZE_OF(ALL_OF_C, 0),
	[DIALECT_CPLUSPLUS] = sizeof abbreviation_tables,
};

#undef NAME

/* `more` counts the 32-bit fields that follow the struct. */
#define SHAPE(type, more) .size = sizeof(struct type) + (more) * sizeof(uint32_t)
#define AFTER(type, index) (sizeof(struct type) + (index) * sizeof(uint32_t))
#define FIELD(type, field) .field = offsetof(struct type, field)
#define TYPE_FIELD(entry) .reference = offsetof(struct entry, type)
#define FUNCTION_FIELDS                                                                            \
	FIELD(function_entry, name), FIELD(function_entry, file), FIELD(function_entry, low_pc)
#define PARENT_SHAPE(more) SHAPE(parent_function_entry, more), .has_children = true, FUNCTION_FIELDS
#define ABSTRACT_SHAPE(more)                                                                       \
	SHAPE(abstract_entry, more), FIELD(abstract_entry, name), FIELD(abstract_entry, file)
#define VARIABLE_SHAPE                                                                             \
	SHAPE(variable_entry, 0), FIELD(variable_entry, name), TYPE_FIELD(variable_entry),         \
		FIELD(variable_entry, locations)
#define BLOCK_SHAPE SHAPE(block_entry, 0), .has_children = true, FIELD(block_entry, ranges)
#define COMPOUND_SHAPE(more)                                                                       \
	SHAPE(compound_entry, more), .has_children = true, FIELD(compound_entry, name)
#define DERIVED_SHAPE SHAPE(derived_type_entry, 0), TYPE_FIELD(derived_type_entry)
#define MEMBER_FIELDS FIELD(member_entry, name), TYPE_FIELD(member_entry)

const struct entry_shape entry_shapes[ABBREV_COUNT] = {
	[ABBREV_END_OF_CHILDREN] = {.size = 1},
	[ABBREV_HEAD] = {SHAPE(filler_entry, 0)},
	[ABBREV_FUNCTION] = {SHAPE(function_entry, 0), FUNCTION_FIELDS},
	[ABBREV_PARENT_FUNCTION] = {PARENT_SHAPE(0)},
	[ABBREV_LINKED_FUNCTION] = {PARENT_SHAPE(1),
				    .linkage_name = AFTER(parent_function_entry, 0)},
	[ABBREV_TYPED_FUNCTION] = {PARENT_SHAPE(2), .linkage_name = AFTER(parent_function_entry, 0),
				   .reference = AFTER(parent_function_entry, 1)},
	[ABBREV_ABSTRACT] = {ABSTRACT_SHAPE(0)},
	[ABBREV_LINKED_ABSTRACT] = {ABSTRACT_SHAPE(1), .linkage_name = AFTER(abstract_entry, 0)},
	[ABBREV_INLINED] = {SHAPE(inlined_entry, 0), .has_children = true,
			    .reference = offsetof(struct inlined_entry, origin),
			    .file = offsetof(struct inlined_entry, call_file),
			    FIELD(inlined_entry, ranges)},
	[ABBREV_STRETCH] = {BLOCK_SHAPE},
	[ABBREV_BLOCK] = {BLOCK_SHAPE},
	[ABBREV_NAMESPACE] = {SHAPE(named_entry, 0), .has_children = true,
			      FIELD(named_entry, name)},
	[ABBREV_PARAMETER] = {VARIABLE_SHAPE},
	[ABBREV_VARIABLE] = {VARIABLE_SHAPE},
	[ABBREV_NAMESAKE] = {VARIABLE_SHAPE},
	[ABBREV_BASE_TYPE] = {SHAPE(base_type_entry, 0), FIELD(base_type_entry, name)},
	[ABBREV_POINTER_TYPE] = {SHAPE(pointer_type_entry, 0)},
	[ABBREV_STRUCT] = {COMPOUND_SHAPE(0)},
	[ABBREV_UNION] = {COMPOUND_SHAPE(0)},
	[ABBREV_ENUM] = {COMPOUND_SHAPE(1), .reference = AFTER(compound_entry, 0)},
	[ABBREV_MEMBER] = {SHAPE(member_entry, 0), MEMBER_FIELDS},
	[ABBREV_BIT_FIELD] = {.size = sizeof(struct member_entry) + 1, MEMBER_FIELDS},
	[ABBREV_ENUMERATOR] = {SHAPE(enumerator_entry, 0), FIELD(enumerator_entry, name)},
	[ABBREV_ARRAY] = {DERIVED_SHAPE, .has_children = true},
	[ABBREV_VECTOR] = {DERIVED_SHAPE, .has_children = true},
	[ABBREV_SUBRANGE] = {SHAPE(subrange_entry, 0)},
	[ABBREV_POINTER_TO] = {DERIVED_SHAPE},
	[ABBREV_TYPEDEF] = {SHAPE(typedef_entry, 0), FIELD(typedef_entry, name),
			    TYPE_FIELD(typedef_entry)},
	[ABBREV_TAG] = {SHAPE(typedef_entry, 0), FIELD(typedef_entry, name),
			TYPE_FIELD(typedef_entry)},
	[ABBREV_DECLARATION] = {SHAPE(declaration_entry, 0), FIELD(declaration_entry, name)},
};
