/* libgcc's unwinder. glibc opens libgcc_s for backtrace(3) and cancellation, and a program may have
 * a private copy for its exceptions as well.
 *
 * libgcc cannot hold two sets of rules for one address, and up to version 12 one JIT's tables hide
 * another's. So we redirect a call of its search, and answer when it has found nothing by itself.
 * Only a copy that makes no such call gets our sections registered. */
#include "dwarfgen/cfi/read.h"
#include "dwarfgen/cfi/write.h"
#include "jitreg/base/lock.h"
#include "jitreg/outputs/exceptions/imports.h"
#include "jitreg/outputs/exceptions/unwinder.h"

#include <dlfcn.h>
#include <stdatomic.h>

struct eh_bases {
	void *text, *data, *function;
};

struct libgcc_object {
	void *words[8]; /* It takes six or seven. */
};

typedef void register_call(const void *frames, struct libgcc_object *object, void *text,
			   void *data);
typedef void *deregister_call(const void *frames);
typedef const void *find_call(const void *pc, struct eh_bases *bases);

/* Weak, so that they bind to what the program has, statically too, and need nothing. The calls
 * without "_bases" reach these through the PLT, where LLVM's empty ones may come first. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern register_call __register_frame_info_bases __attribute__((weak));
extern deregister_call __deregister_frame_info_bases __attribute__((weak));
extern find_call _Unwind_Find_FDE __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

struct libgcc {
	register_call *add;
	deregister_call *remove;
	find_call *find;
	bool holds_overlaps;
};

enum { MOST_COPIES = 2 };

static struct {
	atomic_bool is_connected;
	struct import search;  /* libgcc_s's call of _Unwind_Find_FDE(), */
	find_call *own_search; /* and where that went. */
	struct libgcc registering[MOST_COPIES];
	size_t registering_count;
} libgcc;

static const void *find_fde(const void *pc, struct eh_bases *bases)
{
	const void *theirs = __atomic_load_n(&libgcc.own_search, __ATOMIC_ACQUIRE)(pc, bases);
	const struct section *section = theirs ? NULL : sections_hand_out((uintptr_t)pc);

	if (!section)
		return theirs;

	struct cfi_section in = {.bytes = section->frames, .size = section->size};
	struct cfi_record record;
	struct cfi_fde fde;

	for (size_t at = 0; !cfi_read_record(&in, at, &record); at = record.next) {
		if (record.kind == CFI_FDE && !cfi_read_fde(&in, &record, &fde) &&
		    (uintptr_t)pc - fde.start < fde.size) {
			*bases = (struct eh_bases){.function = (void *)fde.start};
			return section->frames + at;
		}
	}
	return NULL;
}

#ifdef DLFO_EH_SEGMENT_TYPE

/* A private copy calls its own search directly, but that ends by asking the loader. Others in the
 * same module may ask too, and must get the truth: a trial shows which call is libgcc's. */
static struct {
	int (*find_object)(void *address, struct dl_find_object *found);
	const void *libgccs_call;
} loader;

static int find_object(void *address, struct dl_find_object *found)
{
	int result = __atomic_load_n(&loader.find_object, __ATOMIC_ACQUIRE)(address, found);
	const void *caller = __builtin_return_address(0);

	if (address == (void *)1)
		__atomic_store_n(&loader.libgccs_call, caller, __ATOMIC_RELAXED);
	if (caller != __atomic_load_n(&loader.libgccs_call, __ATOMIC_RELAXED) ||
	    (!result && found->dlfo_eh_frame))
		return result;

	const struct section *section = sections_hand_out((uintptr_t)address);

	if (section)
		*found = (struct dl_find_object){.dlfo_eh_frame =
							 section->frames - SECTION_HEADER_SIZE};
	return section ? 0 : result;
}

static bool answer_for_loader(struct import import, find_call *find)
{
	struct eh_bases bases;

	loader.find_object = _dl_find_object;
	if (!import_redirect(import, (void *)find_object, NULL))
		return false;
	find((void *)1, &bases);
	return loader.libgccs_call;
}

#else

static bool answer_for_loader(struct import import, find_call *find)
{
	(void)import, (void)find;
	return false;
}

#endif

/* No symbol tells the versions apart in a static program, so this registers an FDE and then makes
 * it longer. From 13 on, libgcc has put its range into a tree by then. */
static void register_with(struct libgcc copy)
{
	_Alignas(uint64_t) uint8_t bytes[128] = {0};
	struct writer out = WRITER_IN(bytes);
	struct libgcc_object object;
	struct eh_bases bases;
	struct cfi_writer fde;
	char code[2];

	cfi_write_common_cie(&out, HOST_ARCHITECTURE);
	cfi_begin_fde(&fde, &out, HOST_ARCHITECTURE, (uintptr_t)code, 0, NULL);
	cfi_end_fde(&fde, 1);
	copy.add(bytes, &object, NULL, NULL);

	bool works = copy.find(&code[0], &bases);

	cfi_end_fde(&fde, 2);
	copy.holds_overlaps = copy.find(&code[1], &bases);
	cfi_end_fde(&fde, 1);
	copy.remove(bytes);
	if (works)
		libgcc.registering[libgcc.registering_count++] = copy;
}

/* What was found without the lock. A copy's calls are NULL if it is not there. */
struct findings {
	struct libgcc shared, private;
	struct import search, programs_search, loader;
};

static void find_shared(struct findings *found)
{
	void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
	void *(*enclosing)(void *) =
		library ? dlsym(library, "_Unwind_FindEnclosingFunction") : NULL;

	if (!enclosing)
		return;
	found->shared = (struct libgcc){.add = dlsym(library, "__register_frame_info_bases"),
					.remove = dlsym(library, "__deregister_frame_info_bases"),
					.find = dlsym(library, "_Unwind_Find_FDE")};
	enclosing((char *)find_shared + 1); /* Makes a lazy loader fill in the slot. */
	found->search = import_find((void *)enclosing, "_Unwind_Find_FDE");
	found->programs_search = import_find(NULL, "_Unwind_Find_FDE");
}

static bool is_whole(const struct libgcc *copy)
{
	return copy->add && copy->remove && copy->find;
}

static void connect_to(const struct findings *found)
{
	if (import_redirect(found->search, (void *)find_fde, (void **)&libgcc.own_search)) {
		libgcc.search = found->search;
		import_redirect(found->programs_search, (void *)find_fde, NULL);
	} else if (is_whole(&found->shared)) {
		register_with(found->shared);
	}
	if (is_whole(&found->private) && !answer_for_loader(found->loader, found->private.find))
		register_with(found->private);
	libgcc.is_connected =
		libgcc.search.slot || libgcc.registering_count || is_whole(&found->private);
}

static OUT_OF_LINE void find_and_connect(void)
{
	struct findings found = {0};

	find_shared(&found);
	if (__deregister_frame_info_bases && __deregister_frame_info_bases != found.shared.remove) {
		found.private = (struct libgcc){.add = __register_frame_info_bases,
						.remove = __deregister_frame_info_bases,
						.find = _Unwind_Find_FDE};
		found.loader = import_find((void *)found.private.remove, "_dl_find_object");
	}
	registry_lock();
	if (!libgcc.is_connected)
		connect_to(&found);
	registry_unlock();
}

static bool connect(void)
{
	if (!libgcc.is_connected)
		find_and_connect();
	return libgcc.is_connected;
}

size_t libgcc_extra_size(void)
{
	return libgcc.registering_count * sizeof(struct libgcc_object);
}

/* The first word of an object that libgcc has is not NULL. */
static struct libgcc_object *object_of(struct section *section, size_t copy)
{
	return (struct libgcc_object *)section_extra(section) + copy;
}

static bool has_rules_from_elsewhere(const struct libgcc *copy, const struct section *first,
				     const struct section *past, uint64_t address)
{
	struct eh_bases bases;
	const uint8_t *fde = copy->find((const void *)address, &bases);

	for (; fde && first != past; first = section_next(first))
		if (fde >= first->frames && fde < first->frames + first->size)
			return false;
	return fde;
}

static void replace_in(size_t index, struct section *first, const struct section *past,
		       struct section *added)
{
	const struct libgcc *copy = &libgcc.registering[index];
	bool must_add = added && !has_rules_from_elsewhere(copy, first, past, added->range.start);

	if (added) {
		*object_of(added, index) = (struct libgcc_object){0};
		added->is_registered |= must_add;
	}
	if (must_add && copy->holds_overlaps)
		copy->add(added->frames, object_of(added, index), NULL, NULL);
	for (; first != past; first = section_next(first))
		if (object_of(first, index)->words[0])
			copy->remove(first->frames);
	if (must_add && !copy->holds_overlaps)
		copy->add(added->frames, object_of(added, index), NULL, NULL);
}

static void replace(struct section *first, const struct section *past, struct section *added)
{
	/* A thread may have been in the lazy loader just as we redirected the call. */
	if (libgcc.search.slot &&
	    __atomic_load_n(libgcc.search.slot, __ATOMIC_RELAXED) == (void *)libgcc.own_search)
		import_redirect(libgcc.search, (void *)find_fde, NULL);
	for (size_t i = 0; i < libgcc.registering_count; i++)
		replace_in(i, first, past, added);
}

const struct unwinder libgcc_unwinder = {.connect = connect, .replace = replace};
