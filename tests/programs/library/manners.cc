// Uses the library from C++, while any system call that is not about memory ends the process.
#include "jit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <vector>

static void allow_only_memory_calls()
{
	std::vector<sock_filter> filter = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};

	for (uint32_t call :
	     {SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_brk, SYS_exit_group}) {
		filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
		filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
	}
	filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));

	sock_fprog program = {static_cast<unsigned short>(filter.size()), filter.data()};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		exit(77);
}

int main()
{
	const int count = 40000;
	char *arena = map_code(static_cast<size_t>(2 * count) * SLOT_SIZE);
	jitreg_code nameless = {.start = arena, .size = 1};

	allow_only_memory_calls();
	for (int i = 0; i < count; i++)
		add_numbered(arena + i * 7919L % count * SLOT_SIZE, i);
	for (long i = 0; i < count; i += 2)
		check(jitreg_move(arena + i * SLOT_SIZE, arena + (count + i) * SLOT_SIZE));
	check(jitreg_remove_range(arena, static_cast<size_t>(2 * count) * SLOT_SIZE));
	_exit(jitreg_add(&nameless) < 0 && strstr(jitreg_last_error(), "name is NULL") ? 0 : 1);
}
