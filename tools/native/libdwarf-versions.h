/* libdwarf, with the few calls that changed after version 20210528 wrapped. */
#ifndef TOOLS_NATIVE_LIBDWARF_VERSIONS_H
#define TOOLS_NATIVE_LIBDWARF_VERSIONS_H

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>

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

void dwarf_session_free_ranges(struct dwarf_session *session, Dwarf_Ranges *ranges,
			       Dwarf_Signed count);

/* Whether a call that was given &session->error has succeeded. It frees the error. */
static inline bool dwarf_succeeded(struct dwarf_session *session, int result)
{
	if (result == DW_DLV_ERROR && session->error) {
		dwarf_dealloc_error(session->debug, session->error);
		session->error = NULL;
	}
	return result == DW_DLV_OK;
}

#endif
