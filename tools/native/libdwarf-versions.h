/* libdwarf, with the few calls that changed after version 20210528 wrapped. */
#ifndef TOOLS_NATIVE_LIBDWARF_VERSIONS_H
#define TOOLS_NATIVE_LIBDWARF_VERSIONS_H

#include <libelf.h>

#ifdef HAVE_LIBDWARF_H
#include <dwarf.h>
#include <libdwarf.h>
#else
#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>
#endif

struct dwarf_session {
	Dwarf_Debug debug;
	Dwarf_Error error;
	void *access;
};

/* Returns a DW_DLV_ value. Call deinit either way. */
int dwarf_session_init(struct dwarf_session *session, Elf *elf);
void dwarf_session_deinit(struct dwarf_session *session);

#endif
