/* The search of the shadow table, as a DWARF expression. Comments show the stack, top last. */
#include "jvm/dwarf.h"
#include "jvm/hotspot.h"
#include "jvm/rules.h"
#include "jvm/shadow-table.h"
#include "jvm/shadows.h"

enum { BYTECODE_INDEX_BITS = 16 };

/* Returns where the jump ends, for aim(). */
static size_t jump(struct writer *out, uint8_t opcode)
{
	DWARF_BYTES(out, opcode, 0, 0);
	return out->size;
}

static void aim(struct writer *out, size_t jump_end, size_t target)
{
	int16_t distance = (int16_t)(target - jump_end);

	dwarf_patch(out, jump_end - sizeof distance, &distance, sizeof distance);
}

static void load(struct writer *out, size_t offset)
{
	if (offset)
		dwarf_op(out, DW_OP_plus_uconst, offset);
	DWARF_BYTES(out, DW_OP_deref);
}

static void load_from_frame(struct writer *out, size_t distance)
{
	DWARF_BYTES(out, DW_OP_breg0 + FRAME_POINTER, 0);
	dwarf_op(out, DW_OP_constu, distance);
	DWARF_BYTES(out, DW_OP_minus, DW_OP_deref);
}

static void load_narrow(struct writer *out, size_t offset, uint8_t size)
{
	dwarf_op(out, DW_OP_plus_uconst, offset);
	DWARF_BYTES(out, DW_OP_deref_size, size);
}

/* Leaves: method, hash, shadow. Returns the jump that it takes if the method has no shadow. */
static size_t find_shadow(struct writer *out)
{
	struct method_layout layout = hotspot_method_layout();

	load_from_frame(out, SAVED_METHOD);
	DWARF_BYTES(out, DW_OP_dup);
	dwarf_op(out, DW_OP_constu, SHADOW_HASH_FACTOR);
	DWARF_BYTES(out, DW_OP_mul, DW_OP_constu, SHADOW_HASH_SHIFT, DW_OP_shr);

	size_t first_try = jump(out, DW_OP_skip);
	size_t next_slot = out->size;

	DWARF_BYTES(out, DW_OP_drop, DW_OP_plus_uconst, 1);
	aim(out, first_try, out->size); /* method, hash */
	dwarf_op(out, DW_OP_constu, (uintptr_t)&shadow_table);
	DWARF_BYTES(out, DW_OP_deref, DW_OP_over, DW_OP_over);
	load(out, offsetof(struct shadow_table, mask));
	DWARF_BYTES(out, DW_OP_and, DW_OP_constu, sizeof(struct shadow_slot), DW_OP_mul, DW_OP_plus,
		    DW_OP_plus_uconst, offsetof(struct shadow_table, slots)); /* ..., slot */

	DWARF_BYTES(out, DW_OP_dup);
	load(out, offsetof(struct shadow_slot, method));

	size_t is_used = jump(out, DW_OP_bra);
	size_t not_found = jump(out, DW_OP_skip);

	aim(out, is_used, out->size);
	DWARF_BYTES(out, DW_OP_dup);
	load(out, offsetof(struct shadow_slot, method));
	DWARF_BYTES(out, DW_OP_pick, 3, DW_OP_ne);
	aim(out, jump(out, DW_OP_bra), next_slot);
	DWARF_BYTES(out, DW_OP_dup);
	load(out, offsetof(struct shadow_slot, id));
	DWARF_BYTES(out, DW_OP_deref, DW_OP_pick, 3, DW_OP_ne);
	aim(out, jump(out, DW_OP_bra), next_slot);
	DWARF_BYTES(out, DW_OP_dup);
	load_narrow(out, offsetof(struct shadow_slot, version), sizeof(uint32_t));
	DWARF_BYTES(out, DW_OP_pick, 3);
	load(out, layout.const_method);
	load(out, layout.constants);
	load_narrow(out, layout.version, sizeof(uint32_t));
	DWARF_BYTES(out, DW_OP_ne);
	aim(out, jump(out, DW_OP_bra), next_slot);
	load(out, offsetof(struct shadow_slot, shadow));
	return not_found;
}

/* Takes: ConstMethod, shadow, pointer. If that is to one of the method's bytecodes, it takes the
 * jump that is returned, with the bytecode's index in its place. Otherwise it drops the pointer. */
static size_t try_bytecode_pointer(struct writer *out)
{
	struct method_layout layout = hotspot_method_layout();

	DWARF_BYTES(out, DW_OP_pick, 2);
	dwarf_op(out, DW_OP_plus_uconst, layout.bytecodes);
	DWARF_BYTES(out, DW_OP_minus, DW_OP_dup, DW_OP_constu, BYTECODE_INDEX_BITS, DW_OP_shr);

	size_t is_far = jump(out, DW_OP_bra);

	DWARF_BYTES(out, DW_OP_dup, DW_OP_pick, 3);
	load_narrow(out, layout.code_size, sizeof(uint16_t));
	DWARF_BYTES(out, DW_OP_lt);

	size_t is_inside = jump(out, DW_OP_bra);

	aim(out, is_far, out->size);
	DWARF_BYTES(out, DW_OP_drop);
	return is_inside;
}

struct writer shadows_expression(enum bytecode_place place)
{
	struct writer expression = {0};
	struct writer *out = &expression;
	size_t not_found = find_shadow(out);
	size_t has_index[2];
	size_t tries = 0;

	DWARF_BYTES(out, DW_OP_pick, 2);
	load(out, hotspot_method_layout().const_method);
	DWARF_BYTES(out, DW_OP_swap);
	/* The register is ahead of the frame's copy, but has other uses around calls. */
	if (place == BYTECODE_IN_REGISTER) {
		DWARF_BYTES(out, DW_OP_breg0 + BYTECODE_POINTER, 0);
		has_index[tries++] = try_bytecode_pointer(out);
	}
	if (place == BYTECODE_FIRST) {
		DWARF_BYTES(out, DW_OP_constu, 0);
		has_index[tries++] = jump(out, DW_OP_skip);
	} else {
		load_from_frame(out, SAVED_BYTECODE_POINTER);
		has_index[tries++] = try_bytecode_pointer(out);
	}

	DWARF_BYTES(out, DW_OP_over);
	load_narrow(out, hotspot_method_layout().code_size, sizeof(uint16_t)); /* It has no line. */
	while (tries)
		aim(out, has_index[--tries], out->size);
	DWARF_BYTES(out, DW_OP_constu, SHADOW_STRIDE, DW_OP_mul, DW_OP_plus);

	size_t has_name = jump(out, DW_OP_skip);

	aim(out, not_found, out->size);
	dwarf_op(out, DW_OP_constu, (uintptr_t)unknown_shadow);
	aim(out, has_name, out->size);
	DWARF_BYTES(out, DW_OP_plus_uconst, SHADOW_STRIDE); /* A return address follows its call. */
	return expression;
}
