#include "tools/target/system-calls.h"

#ifdef __x86_64__

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/xattr.h>

/* The kernel's own results for a call that is made again. With the second, a signal handler that
 * runs first turns that into EINTR. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514 };
enum { SYSCALL_SIZE = 2, EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426, LONGEST_TRANSFER = 0x7ffff000 };

static struct user_regs_struct call_of(const struct target_thread *thread)
{
	struct user_regs_struct call;

	memcpy(&call, thread->words, sizeof call);
	return call;
}

static bool may_restart(const struct user_regs_struct *call, bool has_just_begun)
{
	switch (call->orig_rax) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return has_just_begun || (int)call->r10 < 0;
	case EPOLL_PWAIT2:
	case SYS_semtimedop:
		return has_just_begun || !call->r10;
	case SYS_rt_sigtimedwait:
		return has_just_begun || !call->rdx;
	case SYS_io_getevents:
		return has_just_begun || !call->r8;
	case SYS_semop:
		return true;
	case IO_URING_ENTER:
	case SYS_accept: /* These fail only on a socket with a timeout. */
	case SYS_accept4:
	case SYS_connect:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmmsg:
	case SYS_recvmsg:
	case SYS_sendmsg:
	case SYS_sendto:
	case SYS_write:
	case SYS_writev:
		return has_just_begun;
	default:
		return false;
	}
}

void restart_interrupted_call(const struct target_thread *thread, bool has_just_begun)
{
	struct user_regs_struct call = call_of(thread);

	if ((long)call.rax == -EINTR && may_restart(&call, has_just_begun))
		ptrace(PTRACE_POKEUSER, thread->id, offsetof(struct user_regs_struct, rax),
		       -(long)ERESTARTNOHAND);
}

bool has_just_woken(const struct target_thread *thread)
{
	static const long waits[] = {SYS_futex,		  SYS_epoll_wait,     SYS_epoll_pwait,
				     EPOLL_PWAIT2,	  SYS_poll,	      SYS_ppoll,
				     SYS_select,	  SYS_pselect6,	      SYS_nanosleep,
				     SYS_clock_nanosleep, SYS_wait4,	      SYS_waitid,
				     SYS_rt_sigtimedwait, SYS_restart_syscall};

	long result = (long)call_of(thread).rax;

	/* It was on its way in. */
	if (result == -EINTR || result <= -ERESTARTSYS)
		return false;
	for (size_t i = 0; i < COUNT_OF(waits); i++)
		if ((long)call_of(thread).orig_rax == waits[i])
			return true;
	return false;
}

static bool read_from(pid_t id, uint64_t address, void *to, size_t size)
{
	return process_vm_readv(id, &(struct iovec){to, size}, 1,
				&(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* The rest of the piece of a gathered write in which it stopped. */
static struct iovec rest_of_piece(pid_t id, uint64_t pieces, uint64_t count, uint64_t done)
{
	struct iovec piece;

	for (uint64_t i = 0; i < min_u64(count, IOV_MAX) &&
			     read_from(id, pieces + i * sizeof piece, &piece, sizeof piece);
	     i++) {
		if (done < piece.iov_len)
			return (struct iovec){(char *)piece.iov_base + done, piece.iov_len - done};
		done -= piece.iov_len;
	}
	return (struct iovec){0};
}

/* Turns a call into one for its next bytes. False if none are left, or it is no transfer. */
static bool aim_at_rest(struct user_regs_struct *call, pid_t id, uint64_t done)
{
	struct iovec rest = {(void *)(call->rsi + done), call->rdx - min_u64(done, call->rdx)};
	struct msghdr message = {0};

	call->rax = call->orig_rax;
	switch (call->orig_rax) {
	case SYS_getrandom:
		call->rdi += done;
		return (call->rsi -= done);
	case SYS_sendfile:
		return (call->r10 -= done);
	case SYS_writev:
		rest = rest_of_piece(id, call->rsi, call->rdx, done);
		call->rax = SYS_write;
		break;
	case SYS_sendmsg:
		read_from(id, call->rsi, &message, sizeof message);
		rest = rest_of_piece(id, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
		call->rax = SYS_sendto;
		call->r10 = call->rdx;
		call->r8 = call->r9 = 0;
		break;
	case SYS_read:
	case SYS_recvfrom:
	case SYS_sendto:
	case SYS_write:
		break;
	default:
		return false;
	}
	call->rsi = (uintptr_t)rest.iov_base;
	call->rdx = rest.iov_len;
	return rest.iov_len;
}

static unsigned long file_flags(pid_t id, int fd)
{
	char text[128];

	snprintf(text, sizeof text, "/proc/%d/fdinfo/%d", id, fd);

	FILE *in = fopen(text, "re");

	text[in ? fread(text, 1, sizeof text - 1, in) : 0] = '\0';
	if (in)
		fclose(in);

	const char *flags = strstr(text, "flags:");

	return flags ? strtoul(flags + strlen("flags:"), NULL, 8) : O_NONBLOCK;
}

static bool is_stream_socket(pid_t id, int fd)
{
	char path[64];
	char protocol[32] = "";

	snprintf(path, sizeof path, "/proc/%d/fd/%d", id, fd);
	return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
	       (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

/* Whether only a signal, the end of the data or an error makes such a call return short. */
static bool insists(const struct user_regs_struct *call, pid_t id)
{
	enum { MEMORY_DEVICES = 1, KERNEL_LOG = 11 }; /* Such as /dev/zero, and /dev/kmsg. */
	char path[64];
	struct stat file;

	if (call->rax == SYS_getrandom)
		return true;
	snprintf(path, sizeof path, "/proc/%d/fd/%d", id, (int)call->rdi);
	if (stat(path, &file) != 0 || S_ISREG(file.st_mode) ||
	    file_flags(id, (int)call->rdi) & O_NONBLOCK)
		return false;
	switch (call->rax) {
	case SYS_read:
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
		       minor(file.st_rdev) != KERNEL_LOG;
	case SYS_recvfrom:
		return (call->r10 & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL &&
		       is_stream_socket(id, (int)call->rdi);
	case SYS_sendto:
		return !(call->r10 & MSG_DONTWAIT);
	case SYS_sendfile:
		return S_ISSOCK(file.st_mode);
	default:
		return true;
	}
}

static bool make_next_call(const struct transfer *transfer, bool is_first)
{
	struct user_regs_struct call = call_of(&transfer->thread);
	pid_t id = transfer->thread.id;

	if (transfer->done >= LONGEST_TRANSFER || !aim_at_rest(&call, id, transfer->done) ||
	    (is_first && !insists(&call, id)))
		return false;
	call.rip -= SYSCALL_SIZE;
	call.orig_rax = -1;
	return ptrace(PTRACE_SETREGS, id, NULL, &call) == 0;
}

bool transfer_begin(struct transfer *transfer, const struct target_thread *thread)
{
	*transfer = (struct transfer){*thread, call_of(thread).rax};
	return (long)transfer->done > 0 && make_next_call(transfer, true);
}

bool transfer_go_on(struct transfer *transfer)
{
	long result = ptrace(PTRACE_PEEKUSER, transfer->thread.id,
			     offsetof(struct user_regs_struct, rax), NULL);

	transfer->done += result > 0 ? result : 0;
	return (result > 0 || result == -ERESTARTSYS || result == -EINTR) &&
	       make_next_call(transfer, false);
}

void transfer_end(const struct transfer *transfer)
{
	struct user_regs_struct call = call_of(&transfer->thread);

	call.rax = transfer->done;
	ptrace(PTRACE_SETREGS, transfer->thread.id, NULL, &call);
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

void restart_interrupted_call(const struct target_thread *thread, bool has_just_begun)
{
}

bool has_just_woken(const struct target_thread *thread)
{
	return false;
}

bool transfer_begin(struct transfer *transfer, const struct target_thread *thread)
{
	return false;
}

bool transfer_go_on(struct transfer *transfer)
{
	return false;
}

void transfer_end(const struct transfer *transfer)
{
}

#endif
