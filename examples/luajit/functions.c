/* Registers Lua functions as they are loaded, and removes them as they are collected. */
#include "glue.h"

#include "lj_bcdump.h"
#include "lj_debug.h"
#include "lj_func.h"
#include "lj_parse.h"

#include <stdio.h>
#include <stdlib.h>

void add_builtin(const void *bytecode, const char *name)
{
	struct jitreg_function function = {.function = bytecode, .name = name};

	check(jitreg_add_functions(lua_interpreter, &function, 1));
}

const char *file_of(const GCproto *proto)
{
	const char *chunk = proto_chunknamestr(proto);

	return *chunk == '@' || *chunk == '=' ? chunk + 1 : NULL;
}

/* A Lua function has no name, so it takes that of the variable or field that first holds it. */
static const char *name_of_closure(GCproto *parent, const BCIns *creation)
{
	BCIns next = creation[1];
	const char *name = NULL;

	if (bc_a(next) == bc_a(*creation) && (bc_op(next) == BC_GSET || bc_op(next) == BC_TSETS)) {
		ptrdiff_t key = bc_op(next) == BC_GSET ? bc_d(next) : bc_c(next);

		return strdata(gco2str(proto_kgc(parent, ~key)));
	}
	return lj_debug_slotname(parent, creation + 1, bc_a(*creation), &name) ? name : "anonymous";
}

/* NOLINTNEXTLINE(misc-no-recursion): LuaJIT limits the nesting of functions. */
static void add_proto(GCproto *proto, const char *name)
{
	struct jitreg_position *positions = calloc(proto->sizebc, sizeof *positions);
	struct jitreg_function function = {.function = proto_bc(proto),
					   .name = name,
					   .file = file_of(proto),
					   .line = (uint32_t)proto->firstline,
					   .bytecode = proto_bc(proto),
					   .size = proto->sizebc * sizeof(BCIns),
					   .positions = positions,
					   .position_count = proto->sizebc};

	if (!positions)
		return;
	for (BCPos i = 0; i < proto->sizebc; i++) {
		const BCIns *bytecode = proto_bc(proto) + i;

		positions[i].offset = i * sizeof(BCIns);
		positions[i].line = (uint32_t)lj_debug_line(proto, i);
		if (bc_op(*bytecode) == BC_FNEW)
			add_proto(gco2pt(proto_kgc(proto, ~(ptrdiff_t)bc_d(*bytecode))),
				  name_of_closure(proto, bytecode));
	}
	check(jitreg_add_functions(lua_interpreter, &function, 1));
	free(positions);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes these names. */
WRAP(lj_parse);
GCproto *__wrap_lj_parse(LexState *source)
{
	GCproto *proto = __real_lj_parse(source);

	add_proto(proto, "main chunk");
	return proto;
}

WRAP(lj_bcread);
GCproto *__wrap_lj_bcread(LexState *source)
{
	GCproto *proto = __real_lj_bcread(source);

	add_proto(proto, "main chunk");
	return proto;
}

/* Some of the library is written in Lua. */
WRAP(lj_bcread_proto);
GCproto *__wrap_lj_bcread_proto(LexState *source)
{
	GCproto *proto = __real_lj_bcread_proto(source);

	add_builtin(proto_bc(proto), "[builtin]");
	return proto;
}

WRAP(lj_func_freeproto);
void __wrap_lj_func_freeproto(global_State *global, GCproto *proto)
{
	jitreg_remove_function(proto_bc(proto)); /* A chunk with a syntax error was never added. */
	__real_lj_func_freeproto(global, proto);
}

WRAP(lj_dispatch_init);
void __wrap_lj_dispatch_init(GG_State *all)
{
	__real_lj_dispatch_init(all);
	add_builtin(&all->g.bc_cfunc_int, "[C]");
	add_builtin(&all->g.bc_cfunc_ext, "[C]");
	for (size_t i = 0; i < COUNT_OF(all->bcff); i++)
		add_builtin(&all->bcff[i], "[builtin]");
}

WRAP(lua_close);
void __wrap_lua_close(lua_State *state)
{
	GG_State *all = L2GG(state);

	__real_lua_close(state);
	check(jitreg_remove_function(&all->g.bc_cfunc_int));
	check(jitreg_remove_function(&all->g.bc_cfunc_ext));
	for (size_t i = 0; i < COUNT_OF(all->bcff); i++)
		check(jitreg_remove_function(&all->bcff[i]));
}
/* NOLINTEND(bugprone-reserved-identifier) */
