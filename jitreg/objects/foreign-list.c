#include "jitreg/objects/foreign-list.h"

#include "jitreg/base/safe-read.h"
#include "jitreg/base/signal-mask.h"
#include "jitreg/debugger/debug-block.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Signals are blocked so that no handler can leak the pipe, which holds a page at least. */
OUT_OF_LINE static bool read_through_pipe(uint64_t address, uint8_t *to, size_t size)
{
	uint64_t mask = block_signals();
	size_t done = 0;
	int ends[2];

	if (syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) == 0) {
		for (long count; done < size; done += (size_t)count) {
			count = syscall(SYS_write, ends[1], address + done,
					min_u64(size - done, SMALLEST_PAGE));
			if (count <= 0 || syscall(SYS_read, ends[0], to + done, count) != count)
				break;
		}
		syscall(SYS_close, ends[0]);
		syscall(SYS_close, ends[1]);
	}
	restore_signals(mask);
	return done == size;
}

bool foreign_read(uint64_t address, void *to, size_t size)
{
	enum copied copied = copy_by_kernel(address, to, size);

	return copied == COPY_REFUSED ? read_through_pipe(address, to, size) : copied == COPIED;
}

/* As the GDB JIT interface has it. */
struct listed_entry {
	uint64_t next, previous, image, image_size;
};

static uint64_t skip_our_stretch(uint64_t address)
{
	uint64_t tail = load_proved((uintptr_t)&debug_block.tail);

	return tail && address == load_proved((uintptr_t)&debug_block.gate)
		       ? load_proved(tail + offsetof(struct debugger_entry, next))
		       : address;
}

bool foreign_cursor_next(struct foreign_cursor *cursor, struct foreign_entry *entry)
{
	uint64_t address = skip_our_stretch(cursor->next);
	struct listed_entry listed;

	if (!address || address == cursor->landmark ||
	    !foreign_read(address, &listed, sizeof listed))
		return false;
	if (!(cursor->count & (cursor->count - 1))) /* Brent's search for a ring. */
		cursor->landmark = address;
	cursor->count++;
	cursor->next = listed.next;
	*entry = (struct foreign_entry){address, listed.image, listed.image_size};
	return true;
}

bool foreign_entry_at(uint64_t address, struct foreign_entry *entry)
{
	struct listed_entry listed;
	uint64_t link = 0;

	if (!address || !foreign_read(address, &listed, sizeof listed))
		return false;
	*entry = (struct foreign_entry){address, listed.image, listed.image_size};
	if (listed.previous && foreign_read(listed.previous, &link, sizeof link) && link == address)
		return true;
	for (unsigned i = 0; i < MOST_DESCRIPTORS; i++)
		if (descriptor_first_entry(i) == address)
			return true;
	return false;
}

bool foreign_entry_is_listed(const struct foreign_entry *entry)
{
	int saved = errno;
	struct foreign_entry now;
	bool is_listed =
		foreign_entry_at(entry->address, &now) && foreign_entries_are_equal(entry, &now);

	errno = saved;
	return is_listed;
}
