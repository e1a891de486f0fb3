#include "tools/target/thread.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

void thread_read_registers(struct target_thread *thread)
{
	size_t size = HOST_ARCHITECTURE->thread_layout.word_count * sizeof *thread->words;
	struct iovec place = {thread->words, size};

	if (ptrace(PTRACE_GETREGSET, thread->id, NT_PRSTATUS, &place) != 0)
		place.iov_len = 0;
	thread->has_registers = place.iov_len == size;
	thread->is_32_bit = place.iov_len && place.iov_len < size;
	place = (struct iovec){&thread->thread_pointer, sizeof thread->thread_pointer};
	if (HOST_ARCHITECTURE->thread_pointer_word)
		thread->thread_pointer = thread->words[HOST_ARCHITECTURE->thread_pointer_word];
	else
		ptrace(PTRACE_GETREGSET, thread->id, (long)HOST_ARCHITECTURE->thread_pointer_note,
		       &place);
}
